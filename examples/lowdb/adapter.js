// A lowdb adapter with which several programs can keep one file in memory, and lose none of each other's keys.
import { jsonFile } from '@x/atomic-json'

export class SharedJSONFile {
  #file
  /** For the data of the last read: `base` is that data as it was read, or last saved. */
  #loaded
  #saving = Promise.resolve()

  constructor(path, defaultData) {
    this.#file = jsonFile(path, { initial: defaultData })
    this.#loaded = { base: structuredClone(defaultData) }
  }

  read() {
    return this.#inTurn(async () => {
      this.#loaded = { base: await this.#file.read() }
      return structuredClone(this.#loaded.base)
    })
  }

  /** Fails with EFILECHANGED if another program has changed the same place: read, and make the change again. */
  write(data) {
    const loaded = this.#loaded
    const next = JSON.parse(JSON.stringify(data))
    return this.#inTurn(async () => {
      await this.#file.write(next, { base: loaded.base })
      loaded.base = next
    })
  }

  /** One at a time, since each save is the base of the next. */
  #inTurn(work) {
    this.#saving = this.#saving.then(work, work)
    return this.#saving
  }
}
