import {
  clock,
  codeOf,
  explain,
  type Io,
  platform,
  SHARED_DIRECTORY_ADVICE,
  type Steps,
  sleep,
} from '@x/core'
import { existsError } from './errors.js'

/** How long a virus scanner or an indexer is given to let go of a file. */
const WINDOWS_PATIENCE_MS = 2000

export const MOUNT_POINT_ADVICE =
  'The file is a mount point, such as a Docker volume of one file, and cannot be replaced. Mount its directory instead'

/** Renames `from` over `to`. False if `from`, or the directory of `to`, is gone. `check` precedes each try. */
export function* replace(io: Io, from: string, to: string, check?: () => Steps<void>): Steps<boolean> {
  const began = clock()
  for (let pause = 1; ; pause = Math.min(pause * 2, 100)) {
    if (check) yield* check()
    try {
      return yield* io.rename(from, to)
    } catch (error) {
      const code = codeOf(error)
      if (!platform().isPassing(error)) {
        if (code === 'EBUSY') throw explain(error, MOUNT_POINT_ADVICE)
        throw code === 'EPERM'
          ? explain(error, `Is the file another user's? ${SHARED_DIRECTORY_ADVICE}`)
          : error
      }
      if (clock() - began > WINDOWS_PATIENCE_MS)
        throw explain(error, 'Is the file read-only, or open in another program?')
    }
    yield* sleep(pause, io.sync)
  }
}

/** As `replace`, but only if `to` does not exist. `from` stays. */
export function* createByLink(io: Io, from: string, to: string, check: () => Steps<void>): Steps<boolean> {
  yield* check()
  try {
    yield* io.link(from, to)
    return true
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false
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
