// What options `strict` and `flag` refuse. Both are about the path as the caller spelled it, too.
import { type AtomicError, euid, paths, type Steps, systemError } from '@x/core'
import { existsError } from './errors.js'
import type { Target } from './target.js'

/** Call it before anything is created. */
export function* assertAllowed({ io, settings }: Target, spelled: string): Steps<void> {
  if (settings.flag === 'wx' && (yield* io.lstat(spelled))) throw existsError(spelled)
  // Links at the top, such as /tmp on some systems, are the system's own.
  for (let path = spelled; settings.strict && !isAtTop(path); path = paths.dirname(path)) {
    if ((yield* io.lstat(path))?.isSymbolicLink()) {
      throw refusal('ELOOP', path, 'is a symlink, and could send the write anywhere')
    }
  }
}

/**
 * A rename asks only the directory's leave, and gives the name a new file. Call it after the sweep, since a
 * killed writer can leave a link of its own in the stage.
 */
export function* assertLikePlainWrite({ io, path }: Target, spelled: string): Steps<void> {
  const prior = yield* io.lstat(path)
  if (!prior) return
  const me = euid()
  if (me && prior.uid !== me) throw refusal('EPERM', spelled, "is another user's, and would become yours")
  if (!(prior.mode & 0o200)) throw refusal('EACCES', spelled, 'is read-only')
  if (prior.nlink > 1) throw refusal('EMLINK', spelled, 'has other hard links, and would be split from them')
}

function refusal(code: AtomicError['code'], path: string, problem: string): AtomicError {
  return systemError(code, path, `${problem}, which option "strict" refuses. Nothing was written.`)
}

function isAtTop(path: string): boolean {
  const parent = paths.dirname(path)
  return parent === paths.dirname(parent)
}
