import { NOT_PERMITTED, type Steps, tolerate } from '@x/lock/internal'
import type { Target } from './target.js'

/** The mode to create the next version with. Until it has its owner, nobody else may open it. */
export function stagingMode({ prior, settings }: Target): number {
  const final = settings.mode ?? prior?.mode
  if (final !== undefined) return final & 0o600
  return settings.newMode ?? 0o666
}

/** Gives the next version its owner and then its mode, since a change of owner clears set-id bits. */
export function* applyAttributes({ io, prior, settings }: Target, fd: number): Steps<void> {
  const { chown } = settings
  let mode = settings.mode ?? prior?.mode
  if (mode === undefined && !chown) return
  const own = yield* io.fstat(fd)
  const uid = chown && chown.uid !== -1 ? chown.uid : (prior?.uid ?? own.uid)
  const gid = chown && chown.gid !== -1 ? chown.gid : (prior?.gid ?? own.gid)

  if (uid !== own.uid || gid !== own.gid) {
    if (chown) yield* io.fchown(fd, uid, gid)
    else {
      // Only root can give a file away, but any member can keep its group.
      yield* tolerate(io.fchown(fd, -1, gid), ...NOT_PERMITTED)
      yield* tolerate(io.fchown(fd, uid, -1), ...NOT_PERMITTED)
      const got = yield* io.fstat(fd)
      if (mode !== undefined && settings.mode === undefined)
        mode = narrow(mode, got.uid === uid, got.gid === gid)
    }
  }
  if (mode === undefined || (mode & 0o7777) === (own.mode & 0o7777)) return
  yield* tolerate(
    io.fchmod(fd, mode & 0o7777),
    ...(settings.mode === undefined ? NOT_PERMITTED : ['ENOSYS', 'ENOTSUP']),
  )
}

/** What the old owner or group was allowed does not pass to a different one. */
function narrow(mode: number, sameOwner: boolean, sameGroup: boolean): number {
  const kept = sameOwner ? mode : mode & ~0o4000
  return sameGroup ? kept : (kept & ~0o2070) | (kept & (kept << 3) & 0o070)
}
