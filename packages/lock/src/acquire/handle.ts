/// <reference lib="esnext.disposable" preserve="true" />
import { type Awaitable, isPromise, quietly, runAsync, runSync, type Steps } from '@x/core'
import type { LockMode } from '../backend.js'
import { LockError } from '../errors.js'
import type { Ending, Hold, User } from './hold.js'
import type { Settings } from './options.js'

interface HeldLock extends Disposable, AsyncDisposable {
  readonly mode: LockMode
  /** The previous holder ended without releasing, so what the lock guards may be half done. */
  readonly recovered: boolean
  /** With the option `token`: greater than that of every earlier grant of this lock. */
  readonly token: bigint | undefined
  /** Aborts, with an `ELOCKLOST` error, if the lock is lost. */
  readonly signal: AbortSignal
}

export interface Lock extends HeldLock {
  /** Throws `ELOCKLOST` unless the lock is still held. Await it: a backend may have to ask its server. */
  assertHeld(): void | Promise<void>
  /** Makes an exclusive hold a shared one, with no moment at which a writer could enter. */
  downgrade(): Promise<void>
  /** Calling it again does nothing. */
  release(): Promise<void>
}

export interface LockSync extends HeldLock {
  /** Throws `ELOCKLOST` unless the lock is still held. */
  assertHeld(): void
  /** Makes an exclusive hold a shared one, with no moment at which a writer could enter. */
  downgrade(): void
  /** Calling it again does nothing. */
  release(): void
}

/** Another copy of this package has a class of its own, so a handle is known by this mark. */
const BRAND = Symbol.for('@x/lock')

export function isLock(value: unknown): value is Lock {
  return BRAND in Object(value)
}

/** What one call holds: one lock, or several together. */
export class Handle implements HeldLock, User {
  readonly [BRAND] = true
  mode: LockMode
  recovered = false
  token: bigint | undefined
  /** Whether what runs inside `withLock` joins it: because it was asked for, or has itself joined a hold. */
  isReentrant: boolean
  readonly #settings: Settings
  /** In the order in which they were taken. Those that it only joined are also in `#joined`. */
  readonly #holds: Hold[] = []
  readonly #joined: Hold[] = []
  #state: 'held' | 'released' = 'held'
  #controller: AbortController | undefined
  /** An async downgrade or release that may be under way. It never rejects. */
  #pending: Promise<void> | undefined

  constructor(settings: Settings) {
    this.#settings = settings
    this.mode = settings.mode
    this.isReentrant = settings.reentrant ?? false
  }

  add(hold: Hold): void {
    if (hold.users.size > 0) this.#joined.push(hold)
    else this.recovered ||= hold.recovered
    hold.users.add(this)
    this.#holds.push(hold)
  }

  get isHeld(): boolean {
    return this.#state === 'held'
  }

  /** The locks that it holds, in the order in which everyone takes them. */
  get keys(): string[] {
    return [...new Set(this.#holds.map((hold) => hold.key))]
  }

  /** Its hold of the lock with this key, until it is released. */
  holdOf(key: string): Hold | undefined {
    return this.isHeld ? this.#holds.find((hold) => hold.key === key) : undefined
  }

  /** The first loss reported so far. */
  get loss(): LockError | undefined {
    return this.#holds.find((hold) => hold.loss)?.loss
  }

  /** Once released: others are known to be waiting. */
  get isFollowed(): boolean {
    return this.#holds.some((hold) => hold.isFollowed)
  }

  /** Made on first use: it costs as much as a system call, and most callers never ask. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.loss) this.onLost(this.loss)
    return this.#controller.signal
  }

  onLost(loss: LockError): void {
    this.#controller?.abort(loss)
  }

  assertHeld(): void | Promise<void> {
    const answers = this.#state === 'held' ? this.#holds.map((hold) => hold.verify()).filter(isPromise) : []
    const verified = answers.length > 0 ? Promise.all(answers).then(() => this.#throwIfOver()) : undefined
    // A caller that does not wait learns of a loss from the signal, or from its next call.
    verified?.catch(() => {})
    this.#throwIfOver()
    return verified
  }

  // These two are bound, so that they can be passed on as callbacks.
  readonly downgrade = (): Awaitable<void> => this.#run(this.#downgrade())
  readonly release = (): Awaitable<void> => this.#run(this.letGo(this.#settings.sync))

  /** Releases every lock. A second call does nothing. */
  letGo(sync: boolean): Steps<void> {
    return this.end({ sync })
  }

  /** Releases every lock, last first, and then throws the first error. */
  *end(ending: Ending): Steps<void> {
    if (this.#pending && !ending.sync) yield this.#pending
    if (this.#state === 'released') return
    this.#state = 'released'
    const errors: unknown[] = []
    for (const hold of this.#holds.toReversed()) {
      try {
        yield* hold.leave(this, ending)
      } catch (error) {
        errors.push(error)
      }
    }
    if (errors.length > 0) throw errors[0]
  }

  [Symbol.dispose](): void {
    if (this.#settings.backend.supports.sync) runSync(this.end({ sync: true }))
    else void runAsync(quietly(this.end({ sync: false })))
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.release()
  }

  #run(steps: Steps<void>): Awaitable<void> {
    if (this.#settings.sync) return runSync(steps)
    const done = runAsync(steps)
    this.#pending = done.catch(() => {})
    return done
  }

  *#downgrade(): Steps<void> {
    if (this.#pending) yield this.#pending
    this.#throwIfOver()
    if (this.mode === 'shared') return
    // A hold that was only joined stays exclusive for the call that took it.
    const own = this.#holds.filter((hold) => !this.#joined.includes(hold))
    const busy = own.find((hold) => hold.users.size > 1)
    if (busy)
      throw new LockError('EDEADLK', busy.key, `Calls that joined ${busy.key} still run. Await them first.`)
    try {
      // From here on, nothing exclusive may join.
      this.mode = 'shared'
      for (const hold of own) yield* hold.downgrade(this.#settings.sync)
    } finally {
      if (own.every((hold) => hold.mode === 'exclusive')) this.mode = 'exclusive'
    }
  }

  #throwIfOver(): void {
    if (this.loss) throw this.loss
    if (this.#state === 'held') return
    const key = this.#holds[0]?.key ?? ''
    throw new LockError('ELOCKLOST', key, `The lock ${key} has been released. Acquire it again.`)
  }
}
