import type { Stats } from 'node:fs'
import { codeOf, euid, type Io, NOT_PERMITTED, platform, type Steps, sudoOwner, tolerate } from '@x/core'
import type { Target } from './target.js'

/** The mode to create the next version with. Until it has its owner, nobody else may open it. */
export function stagingMode({ prior, settings }: Target): number {
  const final = settings.mode ?? (settings.keepMode === false ? undefined : prior?.mode)
  return final === undefined ? (settings.newMode ?? 0o666) : final & 0o600
}

/** Gives the next version its owner and then its mode, since a change of owner clears set-id bits. */
export function* applyAttributes(target: Target, fd: number, path: string, hasAcl: boolean): Steps<void> {
  const { io, prior, settings } = target
  const { chown } = settings
  const kept =
    settings.keepOwner === false ? undefined : (prior ?? (yield* sudoOwner(io, target.stage.parent)))
  let mode = settings.mode ?? (settings.keepMode === false ? undefined : prior?.mode)
  if (mode === undefined && !chown && !kept) return
  let own = yield* io.fstat(fd)
  const uid = chown && chown.uid !== -1 ? chown.uid : (kept ?? own).uid
  const gid = chown && chown.gid !== -1 ? chown.gid : (kept ?? own).gid
  if (uid !== own.uid || gid !== own.gid) {
    // What was asked for must be granted; what is only being kept is kept where we may.
    if (chown && !(settings.isLenient && euid() !== 0)) yield* io.fchown(fd, chown.uid, chown.gid)
    own = yield* chownAsPermitted(io, fd, uid, gid)
  }
  if (mode !== undefined && settings.mode === undefined) {
    // What the old owner or group was allowed does not pass to another, nor an ACL's mask to the group.
    if (own.uid !== uid) mode &= ~0o4000
    if (own.gid !== gid) mode &= ~0o2000
    if (!hasAcl && (own.gid !== gid || platform().copyAcl)) mode &= ~0o070 | (mode << 3)
  }
  if (mode === undefined || (mode & 0o7777) === (own.mode & 0o7777)) return
  try {
    yield* io.fchmod(fd, mode & 0o7777)
  } catch (error) {
    const skipped = settings.mode === undefined ? NOT_PERMITTED : ['ENOSYS', 'ENOTSUP']
    // Node's permission model refuses a change through a descriptor, and allows one by path. A staged file that is
    // gone is noticed at its rename.
    if (codeOf(error) === 'ERR_ACCESS_DENIED')
      yield* tolerate(io.chmod(path, mode & 0o7777), 'ENOENT', ...skipped)
    else if (!skipped.includes(codeOf(error) ?? '')) throw error
  }
}

/** Only root can give a file away, but any member can keep its group. */
export function* chownAsPermitted(io: Io, fd: number, uid: number, gid: number): Steps<Stats> {
  yield* tolerate(io.fchown(fd, -1, gid), ...NOT_PERMITTED)
  yield* tolerate(io.fchown(fd, uid, -1), ...NOT_PERMITTED)
  return yield* io.fstat(fd)
}
