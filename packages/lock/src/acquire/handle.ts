/// <reference lib="esnext.disposable" preserve="true" />
import {
  type Awaitable,
  context,
  isPromise,
  openHolds,
  quietly,
  runAsync,
  runSync,
  type Steps,
  type Waiter,
} from '@x/core'
import type { LockMode } from '../backend.js'
import { LockError } from '../errors.js'
import type { Hold } from './hold.js'
import type { User } from './lines.js'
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

/** What one call holds: one lock, or several together. */
export class Handle implements HeldLock, User {
  mode: LockMode
  recovered = false
  token: bigint | undefined
  /** The first loss reported so far. */
  loss: LockError | undefined
  isHeld = true
  /** Whether what runs inside `withLock` joins it: because it was asked for, or has itself joined a hold. */
  isReentrant: boolean
  finish: (() => void) | undefined
  scope: Waiter | undefined
  openSince: number | undefined
  /** In the order in which they were taken. */
  readonly holds: Hold[] = []
  /** Those that it only rests on, and that another call took. */
  private joined: Hold[] = []
  private controller: AbortController | undefined
  /** An async downgrade or release that may be under way. It never rejects. */
  private pending: Promise<void> | undefined
  // These two are bound, so that they can be passed on as callbacks.
  readonly downgrade = (): Awaitable<void> => this.#run(this.#downgrade())
  readonly release = (): Awaitable<void> => this.#run(this.end(this.settings.sync))

  constructor(readonly settings: Settings) {
    this.mode = settings.mode
    this.isReentrant = settings.reentrant ?? false
  }

  add(hold: Hold): void {
    if (hold.users.size > 0) this.joined.push(hold)
    else this.recovered ||= hold.grant?.recovered ?? false
    this.loss ??= hold.loss
    hold.users.add(this)
    this.holds.push(hold)
  }

  /** Says that no callback bounds it, so that any later call of this thread may be its holder's. */
  leaveOpen(): this {
    this.openSince ??= context.calls
    openHolds.add(this)
    return this
  }

  /** A second handle on the same holds, which last until both have been released. */
  lend(): Handle {
    this.#throwIfOver()
    const loan = new Handle(this.settings)
    for (const hold of this.holds) loan.add(hold)
    return loan
  }

  /** Its hold of the lock with this key, until it is released. */
  holdOf(key: string): Hold | undefined {
    return this.isHeld ? this.holds.find((hold) => hold.key === key) : undefined
  }

  /** Made on first use: it costs as much as a system call, and most callers never ask. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController()
    if (this.loss) this.controller.abort(this.loss)
    return this.controller.signal
  }

  onLost(loss: LockError): void {
    this.loss ??= loss
    this.controller?.abort(loss)
  }

  assertHeld(): void | Promise<void> {
    const answers = this.isHeld ? this.holds.map((hold) => hold.verify()).filter(isPromise) : []
    const verified = answers.length > 0 ? Promise.all(answers).then(() => this.#throwIfOver()) : undefined
    // A caller that does not wait learns of a loss from the signal, or from its next call.
    verified?.catch(() => {})
    this.#throwIfOver()
    return verified
  }

  /** Releases every lock, last first, and then throws the first error. `unused`: the caller never got them. */
  *end(sync: boolean, unused = false): Steps<void> {
    if (this.pending && !sync) yield this.pending
    if (!this.isHeld) return
    this.isHeld = false
    openHolds.delete(this)
    const errors: unknown[] = []
    for (const hold of this.holds.toReversed()) {
      try {
        yield* hold.leave(this, sync, unused)
      } catch (error) {
        errors.push(error)
      }
    }
    if (errors.length > 0) throw errors[0]
  }

  [Symbol.dispose](): void {
    if (this.settings.backend.supports.sync) runSync(this.end(true))
    else void runAsync(quietly(this.end(false)))
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.release()
  }

  #run(steps: Steps<void>): Awaitable<void> {
    if (this.settings.sync) return runSync(steps)
    const done = runAsync(steps)
    this.pending = done.catch(() => {})
    return done
  }

  *#downgrade(): Steps<void> {
    if (this.pending) yield this.pending
    this.#throwIfOver()
    if (this.mode === 'shared') return
    // A hold that was only joined stays exclusive for the call that took it.
    const own = this.holds.filter((hold) => !this.joined.includes(hold))
    const busy = own.find((hold) => hold.users.size > 1)
    if (busy)
      throw new LockError('EDEADLK', busy.key, `Calls that joined ${busy.key} still run. Await them first.`)
    try {
      // From here on, nothing exclusive may join.
      this.mode = 'shared'
      for (const hold of own) yield* hold.downgrade(this.settings.sync)
    } finally {
      if (own.every((hold) => hold.mode === 'exclusive')) this.mode = 'exclusive'
    }
  }

  #throwIfOver(): void {
    if (this.loss) throw this.loss
    if (this.isHeld) return
    const key = this.holds[0]?.key ?? ''
    throw new LockError('ELOCKLOST', key, `The lock ${key} has been released. Acquire it again.`)
  }
}
