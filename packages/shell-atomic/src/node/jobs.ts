import { clearInterval, setInterval } from 'node:timers'
import { send } from './processes.js'

/** The process groups of finished commands that left background jobs. */
export class Jobs {
  readonly #groups = new Set<number>()
  #timer: NodeJS.Timeout | undefined

  /** The system may reuse the number of a group that has ended, so each is forgotten within a second of that. */
  add(group: number): void {
    if (!send(-group, 0)) return
    this.#groups.add(group)
    this.#timer ??= setInterval(() => {
      for (const each of this.#groups) if (!send(-each, 0)) this.#groups.delete(each)
    }, 1000).unref()
  }

  /** As a terminal does when it closes. A job under nohup goes on. */
  hangUp(): void {
    clearInterval(this.#timer)
    for (const group of this.#groups) send(-group, 'SIGHUP')
    this.#groups.clear()
  }
}
