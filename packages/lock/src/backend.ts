import type { Awaitable } from '@x/core'

export type LockMode = 'exclusive' | 'shared'

/** One holder of a lock. What the backend cannot tell is left out. */
export interface Holder {
  mode: LockMode
  pid?: number
  host?: string
  since?: Date
  label?: string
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

export interface LockRequest extends LockAddress {
  readonly mode: LockMode
  readonly label: string | undefined
  /** Call this if a granted lock turns out to be gone. `reason` completes "The lock was lost: ...". */
  onLost(reason: string, cause?: unknown): void
}

/** What the core has just seen, which spares the default backend a look. Safety never rests on it. */
export interface HintedRequest extends LockRequest {
  /** The side directory had no readers. */
  noReaders?: boolean
  /** The last attempt failed. */
  wasBusy?: boolean
}

/** A lock that a backend has granted. */
export interface Grant {
  /** The previous holder ended without releasing. */
  readonly recovered?: boolean
  /**
   * Called once, also after a loss. Must never free another holder's lock. `unused` says that the caller
   * never got the lock, so that `recovered` is still news for the next holder.
   */
  release(sync: boolean, unused?: boolean): Awaitable<void>
  /** Looks for a loss right now, for `assertHeld()`, and reports it through `onLost`. */
  verify?(): void
}

/** A way to exclude. Deadlines, aborts, order, permits and errors are handled above it. */
export interface Backend {
  readonly name: string
  readonly supports: {
    /** Locks are paths. Callers then queue beside the lock file, and `permits` works if `shared` does. */
    readonly files: boolean
    readonly shared: boolean
    readonly sync: boolean
  }
  /** How long a waiter or permit holder that cannot be shown alive may stay silent, in ms. */
  readonly lease?: number
  /** Takes the lock if that needs no waiting, and otherwise gives `null`. */
  attempt(request: LockRequest): Awaitable<Grant | null>
  /** Waits for the lock in place of polling. Gives up, holding nothing, once `signal` aborts. */
  wait?(request: LockRequest, signal: AbortSignal): Promise<Grant>
  /** The current holders. Changes nothing. */
  inspect?(address: LockAddress): Awaitable<Holder[]>
}
