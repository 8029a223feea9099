import { codeOf, explain, type Io, patiently, platform, SHARED_DIRECTORY_ADVICE, type Steps } from '@x/core'
import { existsError } from './errors.js'

export const MOUNT_POINT_ADVICE =
  'The file is a mount point, such as a Docker volume of one file, and cannot be replaced. Mount its directory instead'

/** Renames `from` over `to`. False if `from`, or the directory of `to`, is gone. `check` precedes each try. */
export function* renameOver(io: Io, from: string, to: string, check?: () => Steps<void>): Steps<boolean> {
  try {
    if (check) yield* check()
    return yield* io.rename(from, to)
  } catch (error) {
    if (platform().isPassing(error))
      return yield* patiently(io.sync, () => checkAndRename(io, from, to, check))
    if (codeOf(error) === 'EBUSY') throw explain(error, MOUNT_POINT_ADVICE)
    throw codeOf(error) === 'EPERM'
      ? explain(error, `Is the file another user's? ${SHARED_DIRECTORY_ADVICE}`)
      : error
  }
}

function* checkAndRename(io: Io, from: string, to: string, check?: () => Steps<void>): Steps<boolean> {
  if (check) yield* check()
  return yield* io.rename(from, to)
}

/** As `renameOver`, but only if `to` does not exist. `from` stays. */
export function* createByLink(io: Io, from: string, to: string, check: () => Steps<void>): Steps<boolean> {
  yield* check()
  try {
    yield* io.link(from, to)
    return true
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false
    if (codeOf(error) === 'EXDEV') throw error
    if (codeOf(error) !== 'EEXIST') throw explain(error, 'Flag "wx" needs a disk with hard links.')
    // NFS repeats a request whose answer went astray, and the repeat finds our own link.
    if (((yield* io.lstat(from))?.nlink ?? 0) > 1) return true
    throw existsError(to)
  }
}

/** On a network disk, a request that ends in one of these may still have been carried out. */
export function isInDoubt(io: Io, error: unknown): boolean {
  return !io.local && ['EIO', 'ETIMEDOUT', 'ESTALE', 'ECONNRESET', 'EHOSTDOWN'].includes(codeOf(error) ?? '')
}
