// proper-lockfile's lock is an empty directory whose mtime is a heartbeat. It names no owner, and two waiters
// can both take over a stale one. So our processes first take a lock of the default kind beside it, the owner
// file, and keep that as long as the directory.
import { isOver, quietly, STICKY, type Steps, sidecar, wallClock } from '@x/core'
import type { Holder } from '../../backend.js'
import { holderState } from '../../side/holder-state.js'
import { formatRecord } from '../../side/record.js'
import { LockFile, type Taken } from '../lockfile/lock-file.js'
import { readLockFile } from '../lockfile/read.js'
import { HeldDirectory, isMarked } from './directory.js'
import type { Disk, Seen } from './disk.js'

export function ownerPath(path: string): string {
  return sidecar(path, '', '.owner')
}

/** One attempt: `null` if someone holds it. The caller must `keep` or `release` what it gets. */
export function* takeDirectory(
  disk: Disk,
  path: string,
  stale: number,
  label?: string,
): Steps<HeldDirectory | null> {
  const { io } = disk
  const record = formatRecord('lockfile', 'exclusive', stale, label)
  const owner = io && (yield* new LockFile(ownerPath(path), stale).take(io, record))
  if (owner === null) return null
  let made: Seen | undefined
  try {
    let cleared = false
    if (!(yield* disk.make(path))) {
      const found = yield* disk.look(path)
      if (found && !(yield* mayClear(disk, path, found, stale, owner))) return null
      cleared = found !== undefined && (yield* disk.remove(path))
      if (!(yield* disk.make(path))) return null
    }
    made = yield* mark(disk, path)
    return made ? new HeldDirectory(path, made, owner?.held, cleared || (owner?.recovered ?? false)) : null
  } finally {
    if (!made && io && owner) yield* quietly(owner.held.remove(io))
  }
}

/** Whether the directory's holder is gone, and we are still the one to replace it. */
function* mayClear({ io }: Disk, path: string, found: Seen, stale: number, owner?: Taken): Steps<boolean> {
  if (!io || !owner) return isStale(found, stale)
  const diskTime = io.local ? undefined : (yield* io.lstat(ownerPath(path)))?.mtimeMs
  const abandoned = (owner.recovered && isMarked(io, found)) || isStale(found, stale, diskTime)
  return abandoned && (yield* owner.held.verify(io))
}

/** Describes the directory that we have just made. On macOS and Deno mkdir drops the mark, and chmod sets it. */
function* mark(disk: Disk, path: string): Steps<Seen | undefined> {
  const { io } = disk
  try {
    const made = yield* disk.look(path)
    if (!made || !io?.local || isMarked(io, made)) return made
    yield* quietly(io.chmod(path, made.mode | STICKY))
    return { ...made, mode: (yield* io.lstat(path))?.mode ?? made.mode }
  } catch (error) {
    yield* quietly(disk.remove(path))
    throw error
  }
}

export function isRecent(time: number, stale: number): boolean {
  return Math.abs(wallClock() - time) <= stale
}

/**
 * proper-lockfile's rule, but for a lock dated in the future, which it would honour until then. That may
 * be a live holder's whose clock is ahead, so it goes by when the disk saw its last heartbeat.
 */
function isStale({ mtimeMs, ctimeMs }: Seen, stale: number, diskTime?: number): boolean {
  if (mtimeMs <= wallClock() + stale) return !isRecent(mtimeMs, stale)
  return diskTime === undefined ? !isRecent(ctimeMs, stale) : diskTime - ctimeMs > stale
}

/** Who an attempt would find in its way. Changes nothing. */
export function* holderOf(disk: Disk, path: string, stale: number): Steps<Holder | undefined> {
  const { io } = disk
  const found = yield* disk.look(path)
  const owner = io && (yield* readLockFile(io, ownerPath(path)))
  if (io && owner) {
    if (!isOver(yield* holderState(owner, io))) return owner.holder
    if (found && isMarked(io, found)) return undefined
  }
  return found && !isStale(found, stale) ? { mode: 'exclusive' } : undefined
}
