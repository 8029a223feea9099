import { AtomicError, paths, systemError } from '@x/core'
import { LockError } from '@x/lock'

export type FileErrorCode = 'EFILECHANGED' | 'ETRANSACTION'

export class FileError extends AtomicError<FileErrorCode> {
  protected static override get kind(): string {
    return 'FileError'
  }

  /** From @x/atomic-json: the document that could not be merged with another program's save. */
  declare readonly unsaved?: unknown
}

export function changedError(path: string): FileError {
  const message = `Another program changed ${path} after it was read. Its change stands, and nothing was written; try again.`
  return new FileError('EFILECHANGED', path, message)
}

export function existsError(path: string): AtomicError {
  return systemError('EEXIST', path, 'exists, and flag "wx" only creates. Nothing was written.')
}

export function transactionError(path: string, problem: string): FileError {
  return new FileError('ETRANSACTION', path, `ETRANSACTION: ${path} ${problem}`)
}

/** It is not certain where a network disk says that a rename's source is gone: it also says that of one it has done. */
export function overtakenError(path: string, { isCertain = true } = {}): unknown {
  const outcome = isCertain ? 'Nothing was written; try again.' : 'Read the file before you try again.'
  const message = `The staged file for ${path} was removed, by a cleanup or by a writer that took the lock. ${outcome}`
  const error = new LockError('ELOCKLOST', path, message)
  return isCertain ? error : markCommitted(error, 'unknown')
}

/** Marks an error that came after the commit, or at a point where the disk cannot tell. */
export function markCommitted(error: unknown, committed: true | 'unknown' = true): unknown {
  return Object.assign(error as object, { committed })
}

const CAUSES: Record<string, string> = {
  EROFS: 'is on a read-only disk',
  EACCES: 'is out of your reach, or in a directory that you may not write',
  ENOSPC: 'is on a full disk',
  EDQUOT: 'is on a disk where your quota is used up',
}

const explained = new WeakSet<object>()

/**
 * A failed system call names a lock file, a staged file or nothing. This makes it name the caller's `path`,
 * and the cause. `real` is where that path leads.
 */
export function withPath(error: unknown, path: string, real = path): unknown {
  if (!(error instanceof AtomicError && 'syscall' in error) || explained.has(error)) return error
  explained.add(error)
  const cause = CAUSES[error.code]
  if (!cause && error.path !== undefined) return error
  const linked = paths.resolve(path) === real ? '' : `leads to ${real}, which `
  const detail = error.message.replace(`${error.code}: `, '')
  error.message = `${error.code}: ${path} ${linked}${cause ?? 'could not be written'}: ${detail}`
  Reflect.set(error, 'path', path)
  return error
}
