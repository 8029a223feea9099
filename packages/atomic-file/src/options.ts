import { aBoolean, aSignal, isInteger, isObject, type Rule } from '@x/core'
import type { Lock, LockOptions, LockSync } from '@x/lock'

/** How to take the file's lock (`true` for the defaults), or an exclusive lock that the caller already holds. */
export type FileLock = true | Omit<LockOptions, 'mode' | 'permits'> | Lock | LockSync

/** What every writer takes. */
export interface CommitOptions {
  /** The file's exact mode. By default it keeps its own, and a new file gets 0666 less the umask. */
  mode?: number | undefined
  /** The file's owner and group; -1 leaves one as it is. By default it keeps both, where we may. */
  chown?: { uid: number; gid: number } | undefined
  /**
   * With `'file'` a power cut can undo the write, and leaves the old version whole. With `false` it can also
   * leave the file empty. The write is atomic either way.
   */
  fsync?: boolean | 'file' | undefined
  /** Overwrites a file that is a mount point, and so cannot be replaced. That write is not atomic. */
  inPlace?: boolean | undefined
  /** Keeps the file's ACL and extended attributes, by running the system's `cp`. `'try'` goes on if that fails. */
  preserve?: boolean | 'try' | undefined
  /** Refuses a file that is read-only, is another user's, has other hard links or is reached by a symlink. */
  strict?: boolean | undefined
  /** Calls the write off, with the signal's reason, until it is committed or shares a commit with another call. */
  signal?: AbortSignal | undefined
}

/** A call's checked options, and what this package's other entry points and its siblings can ask for besides. */
export interface CommitSettings extends CommitOptions {
  /** Without one the write is plain. */
  lock?: FileLock | false | undefined
  flag?: 'w' | 'wx' | undefined
  /** Keeps a copy of each committed version beside the file. */
  backup?: boolean | undefined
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
  /** As in write-file-atomic, a `chown` or a directory's flush that is not permitted is skipped. */
  isLenient?: boolean
  /** Called with a file's size before it is read; throws to refuse it. */
  checkSize?: ((size: number) => void) | undefined
  /** Whether the caller would take these bytes for no file at all. */
  isBlank?: ((bytes: Buffer) => boolean) | undefined
  /** Called, and awaited, once a plain write's temporary file exists. */
  onStaged?: (path: string) => unknown
  /** For content that may never end. While it is open, this thread's later calls on the file do not wait for it. */
  stream?: { isOpen: boolean; onEnd?: () => void }
}

const isId = (value: unknown): boolean => isInteger(value, -1, 2 ** 32 - 1)

export const COMMIT_RULES: Record<keyof CommitOptions, Rule> = {
  mode: ['permission bits, such as 0o600', (value) => isInteger(value, 0, 0o177777)],
  chown: ['{ uid, gid }, both integers', (value) => isObject(value) && isId(value.uid) && isId(value.gid)],
  fsync: ['true, false or "file"', (value) => typeof value === 'boolean' || value === 'file'],
  inPlace: aBoolean,
  preserve: ['true, false or "try"', (value) => typeof value === 'boolean' || value === 'try'],
  strict: aBoolean,
  signal: aSignal,
}

export const aFileLock: Rule = [
  "true, @x/lock's options, or a lock that is held",
  (value) => value === true || isObject(value),
]

export const anEncoding: Rule = [
  'an encoding such as "utf8"',
  (value) => typeof value === 'string' && Buffer.isEncoding(value),
]
