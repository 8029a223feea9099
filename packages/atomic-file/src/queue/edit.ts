import { type Awaitable, isPromise, promiseRefused, type Steps, settle } from '@x/core'
import type { Hold } from './hold.js'
import { anySignal, type Linked, throwIfAborted } from './signals.js'

/**
 * A call's own work. It gets each file's bytes, `undefined` for a missing one, and must not alter them. It
 * gives each file's next bytes (`null` deletes a lone file, `undefined` leaves it) and the call's result.
 * Throwing changes nothing.
 */
export type Edit<Result> = (
  contents: readonly (Buffer | undefined)[],
  context: EditContext,
) => Steps<[changes: readonly (Buffer | null | undefined)[], result: Result]>

export class EditContext {
  readonly #hold: Hold | undefined
  readonly #callersSignal: AbortSignal | undefined
  #linked: Linked | undefined
  #isOver = false

  constructor(
    hold: Hold | undefined,
    signal: AbortSignal | undefined,
    readonly sync: boolean,
  ) {
    this.#hold = hold
    this.#callersSignal = signal
  }

  /** Aborts if the lock is lost or the caller aborts. It is made on first use, so hand it out through a getter. */
  get signal(): AbortSignal {
    this.#linked ??= anySignal([this.#hold?.signal, this.#callersSignal])
    if (this.#isOver) this.#linked.unlink()
    return this.#linked.signal as AbortSignal
  }

  /** Waits for what a user's code returned, if that is a promise. A sync call refuses one. */
  await<T>(returned: Awaitable<T>, source: string, path: string): Steps<T> {
    if (this.sync && isPromise(returned)) throw promiseRefused(returned, source, path)
    return settle(returned)
  }

  *run<Result>(edit: Edit<Result>, contents: readonly (Buffer | undefined)[]): ReturnType<Edit<Result>> {
    try {
      const edited = yield* edit(contents, this)
      throwIfAborted(this.#callersSignal)
      return edited
    } finally {
      this.#isOver = true
      this.#linked?.unlink()
    }
  }
}
