import { clock, LONGEST_TIMER_MS, runAsync, self, timers } from '@x/core'
import { type Holder, inspect, type LockError } from '@x/lock'
import { addressesOf, type Settings as LockSettings, timeoutError } from '@x/lock/internal'
import type { Job } from './job.js'

/** A pause shorter than this is the queue at work, and uses up nobody's patience. */
const GRACE_MS = 20

/**
 * The jobs that have yet to start, in call order. While the job ahead of them is held up, by another holder
 * or by its own callback, each keeps its own timeout, signal and `onWait`, as if it waited for the lock.
 */
export class WaitingRoom {
  readonly #jobs = new Set<Job>()
  /** One iterator for the whole queue: a new one would have to step over every job that has left. */
  #cursor: Iterator<Job, undefined> | undefined
  #first: Job | undefined
  readonly #signals = new Set<AbortSignal>()
  #heldUp = false
  #timer: NodeJS.Timeout | undefined
  #due = Number.POSITIVE_INFINITY

  add(job: Job): void {
    this.#jobs.add(job)
    if (this.#heldUp) this.#mind(job)
  }

  /** Takes the first job, if there is one and `accept` agrees. */
  take(accept?: (job: Job) => boolean): Job | undefined {
    while (this.#jobs.size > 0) {
      this.#cursor ??= this.#jobs.values()
      while (!this.#first || !this.#jobs.has(this.#first)) this.#first = this.#cursor.next().value
      const job = this.#first
      if (this.#dropIfAborted(job)) continue
      if (accept && !accept(job)) return undefined
      this.#jobs.delete(job)
      return job
    }
    return undefined
  }

  holdUp(): void {
    this.#heldUp = true
    for (const job of this.#jobs) this.#mind(job)
  }

  moveOn(): void {
    this.#heldUp = false
    this.#disarm()
    for (const signal of this.#signals) signal.removeEventListener('abort', this.#onAbort)
    this.#signals.clear()
  }

  #mind(job: Job): void {
    if (this.#dropIfAborted(job)) return
    const signal = job.lock?.signal
    if (signal && !this.#signals.has(signal)) {
      this.#signals.add(signal)
      signal.addEventListener('abort', this.#onAbort)
    }
    const due = job.onWait ? 0 : job.deadline
    if (due >= this.#due) return
    this.#disarm()
    this.#due = due
    this.#timer = timers().setTimeout(
      this.#review,
      Math.min(Math.max(due - clock(), GRACE_MS), LONGEST_TIMER_MS),
    )
  }

  #disarm(): void {
    timers().clearTimeout(this.#timer)
    this.#due = Number.POSITIVE_INFINITY
  }

  #dropIfAborted(job: Job): boolean {
    const signal = job.lock?.signal
    if (!signal?.aborted) return false
    this.#jobs.delete(job)
    job.reject(signal.reason)
    return true
  }

  readonly #onAbort = (): void => {
    for (const job of this.#jobs) this.#dropIfAborted(job)
  }

  readonly #review = (): void => {
    this.#disarm()
    for (const job of this.#jobs) {
      if (job.deadline <= clock()) {
        this.#jobs.delete(job)
        expiryOf(job).then(job.reject, job.reject)
        continue
      }
      if (job.onWait) this.#announce(job, job.onWait)
      this.#mind(job)
    }
  }

  #announce(job: Job, onWait: (holders: Holder[]) => void): void {
    job.onWait = undefined
    holdersFor(job)
      .then(onWait)
      .catch((error) => this.#jobs.delete(job) && job.reject(error))
  }
}

async function holdersFor({ settings, lock }: Job): Promise<Holder[]> {
  const { backend, lockPath, name } = lock as LockSettings
  const status = await inspect(settings.path, { backend, lockPath, name }).catch(() => undefined)
  return status?.holders ?? []
}

async function expiryOf(job: Job): Promise<LockError> {
  const [address] = await runAsync(addressesOf([job.settings.path], job.lock as LockSettings))
  return jobTimeout(job, address?.key as string, await holdersFor(job))
}

/** For a job that spent some of its timeout in the queue, of which the lock's own error would know nothing. */
export function jobTimeout(job: Job, key: string, holders: Holder[]): LockError {
  const isOurs = holders.some(
    ({ pid, host }) => pid === process.pid && (host ?? self().hostName) === self().hostName,
  )
  return timeoutError(key, job.lock?.timeout ?? 0, holders, isOurs)
}
