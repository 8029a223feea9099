import type { Stats } from 'node:fs'
import {
  anInteger,
  check,
  checkOptions,
  drive,
  Io,
  isOver,
  LONGEST_LEASE_MS,
  ownClock,
  quietly,
  runSync,
  type Steps,
  sidecar,
  stateOf,
  tolerate,
} from '@x/core'
import type { Backend, Grant, Holder, LockAddress, LockRequest } from '../../backend.js'
import { foreignError } from '../../errors.js'
import { formatRecord } from '../../side/record.js'
import { LockFile, type Taken } from '../lockfile/lock-file.js'
import { readOccupant } from '../lockfile/occupant.js'
import { refuseOccupant, refuseReaders } from '../mixing.js'
import { isMarked, LeasedDirectory, type Timing } from './directory.js'
import { library } from './library.js'

export interface AdvisoryOptions {
  /** A lock that has not been renewed for this long is abandoned, in ms: 10,000 by default, 2,000 at least. */
  stale?: number
  /** How often a holder renews its lock, in ms: from 1,000 to half of `stale`, which is the default. */
  update?: number
}

/**
 * Takes proper-lockfile's lock, so that processes which still use that library are excluded. Give both
 * the same `stale`. Needs `proper-lockfile`.
 */
export function advisory(options?: AdvisoryOptions): Backend {
  checkOptions(options, { stale: anInteger(2000, LONGEST_LEASE_MS), update: anInteger(1000) })
  const { stale = 10_000, update = Math.floor(stale / 2) } = options ?? {}
  check('Option "update"', update, anInteger(1000, Math.floor(stale / 2)))
  return {
    name: 'advisory',
    supports: { files: true, shared: false, sync: true },
    lease: stale,
    attempt: (request) => drive(attempt(request, { stale, update })),
    inspect: (address) => drive(inspect(address, stale)),
  }
}

/**
 * proper-lockfile's directory names no owner, and two waiters can both take over a stale one. So our
 * processes first take a lock of the default kind at this path, and keep it as long as the directory.
 */
function ownerPath(key: string): string {
  return sidecar(key, '', '.owner')
}

function* attempt(request: LockRequest, timing: Timing): Steps<Grant | null> {
  const { key, label, onLost } = request
  const { stale } = timing
  const loaded = library(key)
  const io = new Io(request.sync, request.local)
  const seen = yield* readDirectory(io, key)
  if (seen && isRecent(seen.mtimeMs, stale) && !(yield* io.lstat(ownerPath(key)))) return null

  const record = formatRecord('lockfile', 'exclusive', stale, label)
  const owner = yield* new LockFile(ownerPath(key), stale).take(io, record)
  if (!owner) return null
  const { held } = owner
  let taken = false
  let granted = false
  // A loss reported by an attempt that then withdraws would be held against the caller's next one.
  const directory = new LeasedDirectory(key, io, (reason, cause) => granted && onLost(reason, cause))
  const release = function* (io: Io): Steps<void> {
    try {
      if (taken) yield* directory.release(io)
    } finally {
      yield* held.remove(io)
    }
  }
  try {
    const cleared = yield* clearAbandoned(io, key, owner, stale)
    taken = yield* directory.take(loaded, timing)
    if (!taken) return null
    yield* refuseReaders(io, key)
    // On another host, a pause as long as the lease may have cost us the owner's lock meanwhile.
    granted = yield* held.verify(io)
    if (!granted) return null
    held.keep(io, onLost)
    return {
      recovered: owner.recovered || cleared,
      release: (sync) => drive(release(io.as(sync))),
      verify() {
        runSync(held.verify(io.as(true)))
        runSync(directory.verify(io.as(true)))
      },
    }
  } finally {
    if (!granted) yield* quietly(release(io))
  }
}

/** The lock's directory, if it is there. Anything else at its path is an error. */
function* readDirectory(io: Io, key: string): Steps<Stats | undefined> {
  const found = yield* io.lstat(key)
  if (found?.isDirectory()) {
    if ((yield* tolerate(io.readdir(key), 'EACCES', 'ENOTDIR'))?.length) {
      throw foreignError(key, 'a directory with files in it')
    }
    return found
  }
  if (found) yield* refuseOccupant(io, key)
  return undefined
}

function isRecent(time: number, stale: number): boolean {
  return Math.abs(Date.now() - time) <= stale
}

/** Removes the directory if its holder is gone, and says whether it did. */
function* clearAbandoned(io: Io, key: string, owner: Taken, stale: number): Steps<boolean> {
  const found = yield* readDirectory(io, key)
  if (!found) return false
  // A network disk may show every directory with one mode.
  const wasOurs = owner.recovered && io.local && isMarked(found)
  const diskTime = io.local ? undefined : (yield* io.lstat(ownerPath(key)))?.mtimeMs
  if (!wasOurs && !isStale(found, stale, diskTime)) return false
  return (yield* owner.held.verify(io)) && (yield* io.rmdir(key))
}

/**
 * proper-lockfile's rule, but for a lock dated in the future, which it would honour until then. That may
 * be a live holder's whose clock is ahead, so it goes by when the disk saw its last heartbeat.
 */
function isStale({ mtimeMs, ctimeMs }: Stats, stale: number, diskTime?: number): boolean {
  if (mtimeMs <= Date.now() + stale) return !isRecent(mtimeMs, stale)
  return diskTime === undefined ? !isRecent(ctimeMs, stale) : diskTime - ctimeMs > stale
}

function* inspect({ key, sync, local }: LockAddress, stale: number): Steps<Holder[]> {
  const io = new Io(sync, local)
  const directory = yield* readDirectory(io, key)
  if (!directory) return []
  const owner = yield* readOccupant(io, ownerPath(key))
  if (owner && !isOver(yield* stateOf(owner, io, ownClock))) return [owner.holder]
  const abandoned = (owner && local && isMarked(directory)) || isStale(directory, stale)
  return abandoned ? [] : [{ mode: 'exclusive' }]
}
