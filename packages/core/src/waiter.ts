import type { AsyncLocalStorage } from 'node:async_hooks'
import { block, type Line, openHolds, type Standing } from './line.js'
import { shared } from './registry.js'
import { type Awaitable, isPromise, type Steps } from './steps.js'
import { clock, LONGEST_TIMER_MS, sleep, timers } from './time.js'

interface Context {
  /** Tells a call in whose callback it is made. */
  storage?: AsyncLocalStorage<Waiter>
  callbacks: number
  calls: number
}

export const context = shared<Context>('context', { callbacks: 0, calls: 0 })

const FOR_EVER = Number.POSITIVE_INFINITY

/** One listener for each signal, however many wait on it. */
const listening = new WeakMap<AbortSignal, { waiters: Set<Waiter>; onAbort: () => void }>()

/** One call, as far as it waits and is waited for: its deadline, its signals, and its callback. */
export class Waiter implements Standing {
  readonly lines = new Set<Line>()
  readonly number = ++context.calls
  /** The call in whose callback this one was made. */
  readonly outer: Waiter | undefined
  isNested: boolean
  isEnclosed: boolean
  deadline: number
  /** Whether its callback is running. */
  isCalling = false
  /** The calls that its callback has made, and that are waiting. */
  inner: Set<Waiter> | undefined
  /** Whether its caller has been told that it waits. */
  hasWaited = false
  onBlocked: (() => void) | undefined
  private isWoken = false
  private interrupt: (() => void) | undefined

  constructor(
    readonly sync: boolean,
    readonly timeout: number,
    private readonly signals: readonly (AbortSignal | undefined)[] = [],
  ) {
    let outer = context.storage?.getStore()
    while (outer && !outer.isCalling) outer = outer.outer
    this.outer = outer
    this.isEnclosed = outer !== undefined
    this.isNested = this.isEnclosed || openHolds.size > 0
    this.deadline = timeout === FOR_EVER ? timeout : clock() + timeout
  }

  /** How much longer it may wait, in ms. Throws if the caller has aborted. */
  left(): number {
    for (const signal of this.signals) if (signal?.aborted) throw signal.reason
    return this.deadline === FOR_EVER ? this.deadline : this.deadline - clock()
  }

  /** Ends the current sleep, or else the next. */
  wake(): void {
    this.isWoken = true
    this.interrupt?.()
  }

  /**
   * Waits in its lines, and calls `announce` once one is blocked. False if time ran out: at its deadline in a
   * blocked line, and otherwise at `limit`.
   */
  *waitUntil(isTurn: () => boolean, announce?: () => Steps<void>, limit = FOR_EVER): Steps<boolean> {
    for (let isBlocked = false; !isTurn(); ) {
      const left = this.left()
      const wasBlocked = isBlocked
      for (const line of this.lines) isBlocked ||= line.isBlocked
      if (isBlocked && left <= 0) return false
      if (isBlocked && !wasBlocked) {
        if (this.lines.size > 1) block(this)
        if (announce) yield* announce()
      } else if (isBlocked || limit === FOR_EVER) yield* this.sleep(isBlocked ? left : limit)
      else if (clock() < limit) yield* this.sleep(limit - clock())
      else return false
    }
    return true
  }

  /** Ends early on `wake` or an abort. */
  *sleep(ms: number): Steps<void> {
    if (this.sync) return yield* sleep(ms, true)
    if (!this.isWoken) {
      const { outer, signals } = this
      if (outer) outer.inner = (outer.inner ?? new Set()).add(this)
      for (const signal of signals) if (signal) this.#listen(signal, true)
      let timer: NodeJS.Timeout | undefined
      yield new Promise<void>((resolve) => {
        this.interrupt = resolve
        if (ms !== FOR_EVER)
          timer = timers().setTimeout(resolve, Math.min(Math.ceil(Math.max(ms, 1)), LONGEST_TIMER_MS))
      })
      if (timer) timers().clearTimeout(timer)
      for (const signal of signals) if (signal) this.#listen(signal, false)
      outer?.inner?.delete(this)
    }
    this.isWoken = false
  }

  /** Waits for an answer until `limit` on the clock or an abort. One that comes later goes to `discard`. */
  *race<T>(answer: Awaitable<T>, limit: number, discard?: (late: T) => void): Steps<T | undefined> {
    if (!isPromise(answer)) return answer
    let isSettled = this.sync
    const onSettled = (): void => {
      isSettled = true
      this.interrupt?.()
    }
    answer.then(onSettled, onSettled)
    try {
      // The timer keeps the process alive, which a backend's own sockets must not.
      for (this.left(); !isSettled && clock() < limit; isSettled || this.left())
        yield* this.sleep(Math.min(limit - clock(), LONGEST_TIMER_MS))
    } finally {
      if (!isSettled) (answer as PromiseLike<T>).then(discard, () => {})
    }
    return isSettled ? ((yield answer) as T) : undefined
  }

  /** Calls back, so that the calls which that makes know this one as their `outer`, until `endCallback`. */
  callBack<Argument, T>(callback: (argument: Argument) => T, argument: Argument): T {
    context.storage ??= new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)()
    context.callbacks++
    this.isCalling = true
    return context.storage.run(this, callback, argument)
  }

  /** Following async context slows every promise of the process, so it is on only while it is needed. */
  endCallback(): void {
    if (this.isCalling && --context.callbacks === 0) context.storage?.disable()
    this.isCalling = false
  }

  #listen(signal: AbortSignal, isOn: boolean): void {
    const waiters = listening.get(signal)?.waiters ?? new Set<Waiter>()
    const onAbort =
      listening.get(signal)?.onAbort ??
      ((): void => {
        for (const waiter of waiters) waiter.wake()
      })
    listening.set(signal, { waiters, onAbort })
    if (isOn) waiters.add(this)
    else waiters.delete(this)
    if (waiters.size === 0) signal.removeEventListener('abort', onAbort)
    else if (isOn && waiters.size === 1) signal.addEventListener('abort', onAbort)
  }
}
