import {
  type Awaitable,
  clock,
  isPromise,
  LONGEST_TIMER_MS,
  type Steps,
  settle,
  sleep,
  timers,
} from '@x/core'
import type { Settings } from './options.js'

/** A backend's answer is awaited for this long even if the timeout is shorter: a free lock is granted. */
const ANSWER_MS = 1000

/** One listener for each signal, however many wait on it. */
const listening = new WeakMap<AbortSignal, { waiters: Set<Waiter>; onAbort: () => void }>()

/** Called when a call must wait, once later callers can no longer pass it. `isOwn`: this thread holds the lock. */
export type OnBlocked = (isOwn: boolean) => void

/** One call's deadline, its signal, and its sleep. */
export class Waiter {
  readonly onBlocked: OnBlocked | undefined
  readonly #settings: Settings
  readonly #deadline: number
  #limit: number
  #woken = false
  #interrupt: (() => void) | undefined

  constructor(settings: Settings, onBlocked?: OnBlocked) {
    this.onBlocked = onBlocked
    this.#settings = settings
    this.#deadline = clock() + settings.timeout
    this.#limit = this.#deadline
  }

  /** Makes time run out early, at this time on the clock. 0 brings the deadline back. */
  cutShort(time: number): void {
    this.#limit = Math.min(time || this.#deadline, this.#deadline)
  }

  /** How much longer to wait for the lock, in ms. Throws if the caller has aborted. */
  left(): number {
    this.#settings.signal?.throwIfAborted()
    return this.#limit - clock()
  }

  /** The time at which to stop waiting for a backend to answer at all. One attempt has no such limit. */
  answerBy(): number {
    return this.#settings.timeout === 0
      ? Number.POSITIVE_INFINITY
      : Math.max(this.#deadline, clock() + ANSWER_MS)
  }

  /** Ends the current sleep, or else the next. */
  readonly wake = (): void => {
    this.#woken = true
    this.#interrupt?.()
  };

  /** Ends early on `wake`, and throws on an abort. */
  *sleep(ms: number): Steps<void> {
    if (this.#settings.sync) yield* sleep(ms, true)
    else if (!this.#woken) yield* this.#doze(ms)
    this.#woken = false
    this.#settings.signal?.throwIfAborted()
  }

  /** Waits for an answer until `limit` on the clock or an abort. One that comes later goes to `discard`. */
  *race<T>(answer: Awaitable<T>, limit: number, discard?: (late: T) => void): Steps<T | undefined> {
    if (!isPromise(answer) || this.#settings.sync) return yield* settle(answer)
    const promise = answer as PromiseLike<T>
    let settled = false
    const onSettled = (): void => {
      settled = true
      this.#interrupt?.()
    }
    promise.then(onSettled, onSettled)
    while (!settled && clock() < limit && !this.#settings.signal?.aborted) yield* this.#doze(limit - clock())
    if (settled) return yield* settle(promise)
    promise.then(discard, () => {})
    this.#settings.signal?.throwIfAborted()
    return undefined
  }

  *#doze(ms: number): Steps<void> {
    const { signal } = this.#settings
    if (signal?.aborted) return
    const stopListening = signal && this.#listen(signal)
    let timer: NodeJS.Timeout | undefined
    yield new Promise<void>((resolve) => {
      this.#interrupt = resolve
      timer = timers().setTimeout(resolve, Math.min(Math.ceil(Math.max(ms, 1)), LONGEST_TIMER_MS))
    })
    timers().clearTimeout(timer)
    stopListening?.()
  }

  #listen(signal: AbortSignal): () => void {
    const waiters = listening.get(signal)?.waiters ?? new Set<Waiter>()
    const onAbort =
      listening.get(signal)?.onAbort ??
      ((): void => {
        for (const waiter of waiters) waiter.wake()
      })
    listening.set(signal, { waiters, onAbort })
    if (waiters.add(this).size === 1) signal.addEventListener('abort', onAbort)
    return () => {
      waiters.delete(this)
      if (waiters.size === 0) signal.removeEventListener('abort', onAbort)
    }
  }
}
