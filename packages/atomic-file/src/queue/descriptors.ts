// Each batch keeps a few descriptors open for each file, so calls on a thousand files cannot all run at once.
import { clock, codeOf, fs, type Steps, shared, timers } from '@x/core'
import type { Job } from './job.js'

const FILES_AT_ONCE = 64
/** The running batches may be waiting for those that are kept out, so if none ends, the newest are let in. */
const STALL_MS = 50
const MORE = 16
/** That stops short of the last descriptors, which the running batches need to finish, but for one call this often. */
const SPARE = 192
const LONG_STALL_MS = 1000

interface Runnable {
  readonly leader: Job
  readonly hasBegun: boolean
  run(): Steps<void>
}

class Gate {
  /** The files of the running batches. */
  files = 0
  limit = FILES_AT_ONCE
  #waiting: { files: number; admit(): void }[] = []
  #timer: NodeJS.Timeout | undefined;

  *enter(files: number): Steps<void> {
    if (this.#fits(files)) this.files += files
    else {
      yield new Promise<void>((admit) => {
        if (this.#waiting.push({ files, admit }) === 1) this.#watch(clock())
      })
    }
  }

  leave(files: number): void {
    this.files -= files
    if (this.#waiting.length === 0) {
      if (this.files === 0) this.limit = FILES_AT_ONCE
      return
    }
    while (this.#waiting[0] && this.#fits(this.#waiting[0].files)) this.#admit(0)
    this.#watch(clock())
  }

  #fits(files: number): boolean {
    return this.files === 0 || this.files + files <= this.limit
  }

  #admit(index: number): void {
    for (const { files, admit } of this.#waiting.splice(index, 1)) {
      this.files += files
      admit()
    }
  }

  #watch(since: number): void {
    timers().clearTimeout(this.#timer)
    if (this.#waiting.length === 0) return
    this.#timer = timers().setTimeout(() => {
      const before = this.files
      const more = hasSpareDescriptors() ? MORE : clock() - since > LONG_STALL_MS ? 1 : 0
      while (this.#waiting.length > 0 && this.files < before + more) this.#admit(-1)
      this.#watch(more ? clock() : since)
    }, STALL_MS)
  }
}

const isExhausted = (error: unknown): boolean => codeOf(error) === 'EMFILE' || codeOf(error) === 'ENFILE'

/** Node cannot tell the limit, so this tries it. */
function hasSpareDescriptors(): boolean {
  const opened: number[] = []
  try {
    while (opened.length < SPARE) opened.push(fs.openSync(process.getBuiltinModule('node:os').devNull, 'r'))
    return true
  } catch (error) {
    return !isExhausted(error)
  } finally {
    for (const fd of opened) fs.closeSync(fd)
  }
}

/** Runs the batch when there is room. One that finds no descriptor, before its work has begun, waits for another's. */
export function* withDescriptors(batch: Runnable): Steps<void> {
  const { sync, places, deadline } = batch.leader
  if (sync) return yield* batch.run()
  const gate = shared('descriptor gate', () => new Gate())
  for (;;) {
    yield* gate.enter(places.length)
    try {
      return yield* batch.run()
    } catch (error) {
      const others = gate.files - places.length
      if (!isExhausted(error) || batch.hasBegun || others === 0 || clock() > deadline) throw error
      gate.limit = Math.min(gate.limit, Math.ceil(others / 2))
    } finally {
      gate.leave(places.length)
    }
  }
}
