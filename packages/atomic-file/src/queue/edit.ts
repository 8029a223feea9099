import type { Steps } from '@x/core'
import type { Contents, KEEP, REMOVE } from '../commit/change.js'
import { anySignal, type Linked } from '../signals.js'

/** A call's own work. It must not alter the bytes that it is given. Throwing changes nothing. */
export type Edit<Result> = (contents: Contents, context: EditContext) => Steps<Edited<Result>>

export interface Edited<Result> {
  /** One for each file. Only a lone file can be removed. */
  changes: readonly (Buffer | typeof KEEP | typeof REMOVE)[]
  result: Result
  /**
   * Puts the same change on files that have turned out to hold something else, without running a user's callback
   * again. It must refuse a place that has changed there too, even to the same value: that may be another
   * transaction's increment. Without it the call is `EFILECHANGED`.
   */
  redo?: Edit<Result> | undefined
}

const EDIT = Symbol()
/** One getter for all. V8 makes a literal's own in its old space, where it would keep each document from dying young. */
const SIGNAL = {
  enumerable: true,
  get(this: { [EDIT]: EditContext }): AbortSignal {
    return this[EDIT].signal
  },
}

export class EditContext {
  /** To be unlinked once the edit `isOver`. */
  linked: Linked | undefined
  isOver = false

  constructor(
    readonly sync: boolean,
    /** Those of the lock and of the caller. */
    private readonly signals: () => (AbortSignal | undefined)[],
  ) {}

  /** Aborts if the lock is lost or the caller aborts. It is made on first use. */
  get signal(): AbortSignal {
    this.linked ??= anySignal(this.signals())
    if (this.isOver) this.linked.unlink()
    return this.linked.signal as AbortSignal
  }

  /** Gives a callback's context its `signal`. */
  withSignal<Context>(context: Context): Context & { readonly signal: AbortSignal } {
    Object.defineProperty(context, EDIT, { value: this })
    return Object.defineProperty(context as never, 'signal', SIGNAL)
  }
}
