// The file backends share one lock path, so that each can see that another is in use.
import type { Io, Steps } from '@x/core'
import type { Holder } from '../backend.js'
import { LockError, otherBackendError } from '../errors.js'
import { LockSide } from '../side/lock-side.js'
import { readLockFile } from './lockfile/read.js'

/** Throws the error for what stands at a lock path and is not the caller's kind. Returns if it has gone. */
export function* refuseOtherKind(io: Io, path: string): Steps<void> {
  const found = yield* readLockFile(io, path)
  if (found)
    throw otherBackendError(
      path,
      `a lock of ${found.isDirectory ? 'proper-lockfile' : 'the lockfile backend'}`,
    )
}

/**
 * The default backend's shared holders have no lock file. They register, and then look for the lock path,
 * so once something stands there this finds every one that will ever hold.
 */
export function* refuseReaders(io: Io, path: string): Steps<void> {
  const side = new LockSide(path)
  const entries = yield* side.list(io, 'reader', 'claim')
  if (entries.length === 0) return
  const readers = (yield* side.sweep(io, entries)).filter((entry) => entry.kind === 'reader')
  if (readers.length === 0) return void (yield* side.tidy(io))
  const message = `${path} is shared through the lockfile backend. Use the same backend in every process.`
  throw new LockError('ELOCKBACKEND', path, message, { holders: yield* side.holders(io, readers) })
}

/**
 * The shared holders that the side directory names: the default backend's readers, who keep every other backend
 * out too, or those who left a note. Changes nothing.
 */
export function* sideHolders(io: Io, path: string, kind: 'reader' | 'note'): Steps<Holder[]> {
  const side = new LockSide(path)
  return yield* side.holders(io, yield* side.list(io, kind))
}
