/// <reference lib="esnext.disposable" preserve="true" />

import { quietly, runAsync, runSync, type Steps } from '@x/core'
import type { LockMode } from '../backend.js'
import { LockError } from '../errors.js'
import type { Hold } from './hold.js'
import type { Settings } from './options.js'

interface HeldLock extends Disposable, AsyncDisposable {
  readonly mode: LockMode
  /** The previous holder ended without releasing, so what the lock guards may be half done. */
  readonly recovered: boolean
  /** Aborts, with an `ELOCKLOST` error, if the lock is lost. */
  readonly signal: AbortSignal
  /** Throws `ELOCKLOST` unless the lock is still held. */
  assertHeld(): void
}

export interface Lock extends HeldLock {
  /** Calling it again does nothing. */
  release(): Promise<void>
}

export interface LockSync extends HeldLock {
  /** Calling it again does nothing. */
  release(): void
}

/** What one call holds: one lock, or several together. */
export class Handle implements HeldLock {
  readonly mode: LockMode
  recovered = false
  readonly #holds: Hold[] = []
  readonly #settings: Settings
  #controller: AbortController | undefined
  #abort: ((loss: LockError) => void) | undefined
  #released = false
  #releasing: Promise<void> | undefined

  constructor(settings: Settings) {
    this.#settings = settings
    this.mode = settings.mode
  }

  add(hold: Hold, recovered: boolean): void {
    this.#holds.push(hold)
    this.recovered ||= recovered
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
    if (this.#controller) return this.#controller.signal
    const controller = new AbortController()
    this.#controller = controller
    this.#abort = (loss) => controller.abort(loss)
    if (this.loss) controller.abort(this.loss)
    else if (!this.#released) for (const hold of this.#holds) hold.observers.add(this.#abort)
    return controller.signal
  }

  assertHeld(): void {
    if (!this.#released) for (const hold of this.#holds) hold.grant?.verify?.()
    if (this.loss) throw this.loss
    if (!this.#released) return
    const key = this.#holds[0]?.key ?? ''
    throw new LockError('ELOCKLOST', key, `The lock ${key} has been released. Acquire it again.`)
  }

  // Bound, so that it can be passed on as a callback.
  readonly release = (): Promise<void> | void => {
    if (this.#settings.sync) return runSync(this.letGo(true))
    if (this.#releasing) return this.#releasing.catch(() => {})
    this.#releasing = runAsync(this.letGo(false))
    return this.#releasing
  };

  /** Releases every lock, last first, and then throws the first error. */
  *letGo(sync: boolean, unused = false): Steps<void> {
    if (this.#released) return
    this.#released = true
    const errors: unknown[] = []
    for (const hold of this.#holds.toReversed()) {
      try {
        yield* hold.leave(sync, unused)
      } catch (error) {
        errors.push(error)
      }
      if (this.#abort) hold.observers.delete(this.#abort)
    }
    if (errors.length > 0) throw errors[0]
  }

  [Symbol.dispose](): void {
    if (this.#settings.backend.supports.sync) runSync(this.letGo(true))
    else void runAsync(quietly(this.letGo(false)))
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.release()
  }
}
