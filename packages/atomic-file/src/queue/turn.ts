// A batch's time at the front of its files' queues, and the one rule for when a later call may pass it.
import { clock } from '@x/core'
import type { Job } from './job.js'

/**
 * - working: at its own work, which waits for no other call.
 * - locking: it has asked for the lock.
 * - blocked: the lock is held elsewhere.
 * - held up: the lock is held in this thread.
 * - calling: it awaits a user's callback.
 */
export type Phase = 'working' | 'locking' | 'blocked' | 'held up' | 'calling'

/** A shorter wait is the queue at work, and uses up nobody's timeout. */
const STALL_MS = 10
/** The same for work, which can be a slow flush or a stream. */
const LONG_WORK_MS = 1000
/** After this long, the holder or the callback is suspected of waiting for a later call on the same file. */
const PASS_MS = 500
/** A callback that awaits a call on another file is common, and passing it does it no harm. */
const PASS_ELSEWHERE_MS = 100
/** A callback seldom awaits a call that was made before it began. */
const PASS_OLDER_MS = 5000

export class Turn {
  phase: Phase = 'working'
  /** Settles when the batch leaves the queues. */
  readonly ended: Promise<void>
  end!: () => void
  #since = clock()
  /** No callback of this batch ran before this time. */
  #lockedAt = this.#since

  constructor(readonly leader: Job) {
    this.ended = new Promise((resolve) => {
      this.end = resolve
    })
  }

  enter(phase: Phase): void {
    this.#since = clock()
    if (this.phase !== 'working' && this.phase !== 'calling') this.#lockedAt = this.#since
    this.phase = phase
  }

  get isStalled(): boolean {
    return clock() - this.#since >= (this.phase === 'working' ? LONG_WORK_MS : STALL_MS)
  }

  /** Passing breaks call order, so it is only for a job that this batch may be waiting for, and that could go on. */
  mayWaitFor(job: Job, isNext = false): boolean {
    const { leader, phase } = this
    if (phase === 'working' || phase === 'locking') return false
    const isSameLock = job.locksLike(leader)
    const waited = clock() - this.#since
    if (phase === 'calling') {
      const isOnItsFiles = leader.places.some(({ path }) => job.isOn(path))
      // Such a job only goes on to wait for the lock, in case that has been lost.
      if (isOnItsFiles && isSameLock) return isNext && job.isLike(leader) && waited > PASS_MS
      return (
        waited > (job.madeAt < this.#lockedAt ? PASS_OLDER_MS : isOnItsFiles ? PASS_MS : PASS_ELSEWHERE_MS)
      )
    }
    if (isSameLock && leader.places.every(({ path }) => job.isOn(path))) return false
    return phase === 'held up' || job.lock?.isInside === true || waited > PASS_MS
  }
}
