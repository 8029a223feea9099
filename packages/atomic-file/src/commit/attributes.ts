import type { Stats } from 'node:fs'
import { codeOf, type Io, NOT_PERMITTED, type Steps, sudoOwner, tolerate } from '@x/core'
import type { Target } from './target.js'

/** `undefined` for the mode that a new file gets. */
function finalMode({ prior, settings }: Target): number | undefined {
  return settings.mode ?? (settings.keepMode === false ? undefined : prior?.mode)
}

/** The mode to create the next version with. Until it has its owner, nobody else may open it. */
export function stagingMode(target: Target): number {
  const final = finalMode(target)
  if (final !== undefined) return final & 0o600
  return target.settings.newMode ?? 0o666
}

export function differInAttributes(a: Stats | undefined, b: Stats | undefined): boolean {
  return a?.mode !== b?.mode || a?.uid !== b?.uid || a?.gid !== b?.gid
}

/** Gives the next version its owner and then its mode, since a change of owner clears set-id bits. */
export function* applyAttributes(target: Target, fd: number, path: string): Steps<void> {
  const { io, prior, settings } = target
  const { chown } = settings
  const kept =
    settings.keepOwner === false ? undefined : (prior ?? (yield* sudoOwner(io, target.stage.parent)))
  let mode = finalMode(target)
  if (mode === undefined && !chown && !kept) return
  const own = yield* io.fstat(fd)
  const uid = chown && chown.uid !== -1 ? chown.uid : (kept ?? own).uid
  const gid = chown && chown.gid !== -1 ? chown.gid : (kept ?? own).gid

  if (uid !== own.uid || gid !== own.gid) {
    // What was asked for must be granted; what is only being kept is kept where we may.
    if (chown && !settings.chownIfPermitted) yield* io.fchown(fd, chown.uid, chown.gid)
    const got = yield* chownAsPermitted(io, fd, uid, gid)
    if (mode !== undefined && settings.mode === undefined)
      mode = narrow(mode, got.uid === uid, got.gid === gid)
  } else if (mode !== undefined && (mode & 0o7777) === (own.mode & 0o7777)) return
  if (mode === undefined) return
  const skipped = settings.mode === undefined ? NOT_PERMITTED : ['ENOSYS', 'ENOTSUP']
  yield* tolerate(setMode(io, fd, path, mode & 0o7777), ...skipped)
}

/** Node's permission model refuses a change through a descriptor, and allows one by path. */
function* setMode(io: Io, fd: number, path: string, mode: number): Steps<void> {
  try {
    yield* io.fchmod(fd, mode)
  } catch (error) {
    if (codeOf(error) !== 'ERR_ACCESS_DENIED') throw error
    // A staged file that is gone is noticed at its rename.
    yield* tolerate(io.chmod(path, mode), 'ENOENT')
  }
}

/** Only root can give a file away, but any member can keep its group. */
function* chownAsPermitted(io: Io, fd: number, uid: number, gid: number): Steps<Stats> {
  yield* tolerate(io.fchown(fd, -1, gid), ...NOT_PERMITTED)
  yield* tolerate(io.fchown(fd, uid, -1), ...NOT_PERMITTED)
  return yield* io.fstat(fd)
}

/** What the old owner or group was allowed does not pass to a different one. */
function narrow(mode: number, sameOwner: boolean, sameGroup: boolean): number {
  const kept = sameOwner ? mode : mode & ~0o4000
  return sameGroup ? kept : (kept & ~0o2070) | (kept & (kept << 3) & 0o070)
}
