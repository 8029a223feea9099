/** The options of the `retry` package. */
export interface RetryOptions {
  retries?: number | undefined
  factor?: number | undefined
  minTimeout?: number | undefined
  maxTimeout?: number | undefined
  randomize?: boolean | undefined
  forever?: boolean | undefined
  unref?: boolean | undefined
  maxRetryTime?: number | undefined
}

export interface UnlockOptions {
  /** Resolves symlinks, so the file must exist. True by default. */
  realpath?: boolean | undefined
  /** Stands in for node:fs: `mkdir`, `realpath`, `stat`, `rmdir` and `utimes`, or their Sync forms. */
  // biome-ignore lint/suspicious/noExplicitAny: as in proper-lockfile's own types
  fs?: any
  /** `<file>.lock` by default. */
  lockfilePath?: string | undefined
}

export interface CheckOptions extends UnlockOptions {
  /** A lock that has not been renewed for this long is abandoned, in ms: 10,000 by default, 2,000 at least. */
  stale?: number | undefined
}

export interface LockOptions extends CheckOptions {
  /** How often the lock is renewed, in ms: from 1,000 to half of `stale`, which is the default. */
  update?: number | undefined
  /** How often to try again, or the delays before doing so. 0 by default. */
  retries?: number | RetryOptions | number[] | undefined
  /** Is called if the lock is lost. By default the error is thrown, and nothing catches it. */
  onCompromised?: ((error: Error) => unknown) | undefined
}
