import type { Awaitable, Owner } from '@x/core'

export type LockMode = 'exclusive' | 'shared'

/** One holder of a lock, or one waiter for it. What the backend cannot tell is left out. */
export interface Holder {
  mode: LockMode
  pid?: number | undefined
  host?: string | undefined
  since?: Date | undefined
  label?: string | undefined
}

/** Which lock is meant, and how the caller can wait. */
export interface LockAddress {
  /** The lock file's path, whose directory exists for an attempt; without `supports.files`, the name. */
  readonly key: string
  /** The caller cannot wait for a promise: answer with a plain value. Needs `supports.sync`. */
  readonly sync: boolean
  /** `key` is on a local disk, where a blocking call is quicker than the thread pool. */
  readonly local: boolean
}

/** One call's request. Each of its attempts gets the same object. */
export interface LockRequest extends LockAddress {
  readonly mode: LockMode
  readonly label: string | undefined
  /**
   * With `supports.permits`: the hold is shared, and at most this many that give a number may hold at once.
   * If the holders gave another number, throw `ELOCKPERMITS`.
   */
  readonly permits?: number | undefined
  /** With `supports.token`: the grant must have a `token`. Only exclusive requests ask for one. */
  readonly token?: boolean | undefined
  /** Call this if a granted lock turns out to be gone. `reason` completes "The lock was lost: ...". */
  onLost(reason: string, cause?: unknown): void
  /** A failed attempt may name a file that the release will change or remove. The waiter then watches it. */
  onBusy?(path: string, owner?: Owner): void
  /** @internal For `lockfile()` only: a shared hold with a number keeps out all but the writers who give that number. */
  readonly party?: number | undefined
}

/** A lock that a backend has granted. */
export interface Grant {
  /** The previous holder ended without releasing. */
  readonly recovered?: boolean | undefined
  /** Greater than the token of every earlier grant of this lock, through crashes. */
  readonly token?: bigint | undefined
  /**
   * Called once, also after a loss. Must never free another holder's lock. `unused` says that the caller
   * never got the lock, so that `recovered` is still news for the next holder.
   */
  release(sync: boolean, unused?: boolean): Awaitable<void>
  /**
   * Looks for a loss right now, for `assertHeld()`, and reports it through `onLost`. It may answer an
   * async request with a promise, which `await lock.assertHeld()` waits for.
   */
  verify?(): Awaitable<void>
  /**
   * Makes this exclusive grant a shared one, with no moment at which a writer could enter. If it throws,
   * the grant is as it was, or `onLost` has been called. It never overlaps `release`.
   */
  downgrade?(sync: boolean): Awaitable<void>
}

/** A way to exclude. Deadlines, aborts, order, re-entry and errors are handled above it. */
export interface Backend {
  readonly name: string
  readonly supports: {
    /** Locks are paths. The queue, tokens and (with `shared`) permits are then kept beside the lock file. */
    readonly files: boolean
    readonly shared: boolean
    readonly sync: boolean
    /** The backend counts `request.permits` itself. */
    readonly permits?: boolean | undefined
    /** The backend answers `request.token` itself. */
    readonly token?: boolean | undefined
  }
  /** How long a waiter or permit holder that cannot be shown alive may stay silent, in ms. */
  readonly lease?: number | undefined
  /** Takes the lock if that needs no waiting, and otherwise gives `null`. */
  attempt(request: LockRequest): Awaitable<Grant | null>
  /** Waits for the lock in place of polling. Gives up, holding nothing, once `signal` aborts. */
  wait?(request: LockRequest, signal: AbortSignal): Promise<Grant>
  /** The current holders. Changes nothing. */
  inspect?(address: LockAddress): Awaitable<Holder[]>
  /** Those who wait in `wait`, the next one first. Changes nothing. */
  waiters?(address: LockAddress): Awaitable<Holder[]>
  /**
   * For `x-lock break --force`: removes every holder that cannot be shown to be alive, without waiting for
   * its lease. Says whether it removed any.
   */
  forceBreak?(address: LockAddress): Awaitable<boolean>
}
