import { aBoolean, anInteger, isObject, type Rule } from '@x/core'
import type { Lock, LockOptions, LockSync } from '@x/lock'

/** How to take the file's lock, or an exclusive lock that the caller already holds. */
export type FileLock = Omit<LockOptions, 'mode' | 'permits'> | Lock | LockSync

export interface CommitOptions {
  /** The file's exact mode. By default it keeps its own, and a new file gets 0666 less the umask. */
  mode?: number
  /** The file's owner and group; -1 leaves one as it is. By default it keeps both, where we may. */
  chown?: { uid: number; gid: number }
  /** With `false` the write is still atomic, but a power cut can lose it or leave the file empty. */
  fsync?: boolean
  /** Overwrites a file that is a mount point, and so cannot be replaced. That write is not atomic. */
  inPlace?: boolean
}

/** What this package's other entry points, and its siblings, can ask for besides. */
export interface CommitSettings extends CommitOptions {
  /** The mode of a file that does not exist yet, less the umask. */
  newMode?: number
  /** The mode of parent directories that do not exist yet, less the umask. */
  directoryMode?: number
  /** With `false`, a missing parent directory is `ENOENT`. */
  createParents?: boolean
  /** With `false`, a file that is replaced gets the mode of a new one. */
  keepMode?: boolean
  /** With `false`, a file that is replaced becomes ours. */
  keepOwner?: boolean
  /** A `chown` that is not permitted is skipped, and is no error. */
  chownIfPermitted?: boolean
  /** Called with a file's size before it is read; throws to refuse it. */
  checkSize?: (size: number, path: string) => void
  /** Called, and awaited, once a plain write's temporary file exists. */
  onStaged?: (path: string) => unknown
  /** Called just before each try to replace the file; throws to call that off. */
  beforeCommit?: () => void
}

const [, isId] = anInteger(-1, 2 ** 32 - 1)

export const COMMIT_RULES: Record<keyof CommitOptions, Rule> = {
  mode: ['permission bits, such as 0o600', anInteger(0, 0o177777)[1]],
  chown: ['{ uid, gid }, both integers', (value) => isObject(value) && isId(value.uid) && isId(value.gid)],
  fsync: aBoolean,
  inPlace: aBoolean,
}

export const aFileLock: Rule = ["@x/lock's options, or a lock that is held", isObject]
export const anEncoding: Rule = [
  'an encoding such as "utf8"',
  (value) => typeof value === 'string' && Buffer.isEncoding(value),
]
