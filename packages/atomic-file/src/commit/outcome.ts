import type { Io } from '@x/core'
import { LockError } from '@x/lock'

/** Marks an error that came after the commit, or at a point where the disk cannot tell. */
export function markCommitted(error: unknown, committed: true | 'unknown' = true): unknown {
  return Object.assign(error as object, { committed })
}

/** A system error from a descriptor names no file. Gives it one, unless the error is someone else's. */
export function withPath(error: unknown, path: string): unknown {
  const failure = error as NodeJS.ErrnoException | undefined
  if (failure?.syscall && failure.path === undefined) Reflect.set(failure, 'path', path)
  return error
}

/** Give `renamedOn` if a rename found its source gone: a network disk also says that of one it has done. */
export function overtakenError(path: string, renamedOn?: Io): unknown {
  const certain = renamedOn?.local ?? true
  const outcome = certain ? 'Nothing was written; try again.' : 'Read the file before you try again.'
  const message = `Another writer began on ${path} and removed this one's staged file, so the lock had been lost. ${outcome}`
  const error = new LockError('ELOCKLOST', path, message)
  return certain ? error : markCommitted(error, 'unknown')
}
