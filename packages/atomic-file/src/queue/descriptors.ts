// Each batch keeps a few descriptors open, so calls on a thousand files cannot all run at once.
import { clock, codeOf, type Steps, shared, timers } from '@x/core'
import type { Job } from './job.js'

const AT_ONCE = 64
/** The running batches may be waiting for those that are kept out, so if none ends, more are let in. */
const STALL_MS = 50
const MORE = 16

interface Runnable {
  readonly leader: Job
  readonly hasBegun: boolean
  run(): Steps<void>
}

class Gate {
  running = 0
  limit = AT_ONCE
  #waiting: (() => void)[] = []
  #timer: NodeJS.Timeout | undefined;

  *enter(): Steps<void> {
    if (this.running < this.limit) this.running++
    else {
      yield new Promise<void>((resolve) => {
        if (this.#waiting.push(resolve) === 1) this.#admit()
      })
    }
  }

  leave(): void {
    if (--this.running === 0 && this.#waiting.length === 0) this.limit = AT_ONCE
    this.#admit()
  }

  #admit(): void {
    for (; this.running < this.limit && this.#waiting.length > 0; this.running++) this.#waiting.shift()?.()
    timers().clearTimeout(this.#timer)
    if (this.#waiting.length === 0) return
    this.#timer = timers().setTimeout(() => {
      this.limit += MORE
      this.#admit()
    }, STALL_MS)
  }
}

/** Runs the batch when there is room. One that finds no descriptor, before its work has begun, waits for another's. */
export function* withDescriptors(batch: Runnable): Steps<void> {
  if (batch.leader.sync) return yield* batch.run()
  const gate = shared('descriptor gate', () => new Gate())
  for (;;) {
    yield* gate.enter()
    try {
      return yield* batch.run()
    } catch (error) {
      const isExhausted = codeOf(error) === 'EMFILE' || codeOf(error) === 'ENFILE'
      if (!isExhausted || batch.hasBegun || gate.running === 1 || clock() > batch.leader.deadline) throw error
      gate.limit = Math.ceil((gate.running - 1) / 2)
    } finally {
      gate.leave()
    }
  }
}
