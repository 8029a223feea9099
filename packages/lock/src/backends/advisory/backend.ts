import {
  anInteger,
  check,
  checkOptions,
  drive,
  type Io,
  ioFor,
  LONGEST_LEASE_MS,
  quietly,
  runSync,
  type Steps,
  tolerate,
} from '@x/core'
import type { Backend, Grant, Holder, LockAddress, LockRequest } from '../../backend.js'
import { foreignError } from '../../errors.js'
import { LockSide } from '../../side/lock-side.js'
import { refuseOtherKind, refuseReaders, sideHolders } from '../mixing.js'
import type { Timing } from './directory.js'
import { realDisk, type Seen } from './disk.js'
import { holderOf, isRecent, ownerPath, takeDirectory } from './take.js'

export interface AdvisoryOptions {
  /** A lock that has not been renewed for this long is abandoned, in ms: 10,000 by default, 2,000 at least. */
  stale?: number | undefined
  /** How often a holder renews its lock, in ms: from 1,000 to half of `stale`, which is the default. */
  update?: number | undefined
}

/**
 * Takes proper-lockfile's lock, so that processes which still use that library are excluded. Give both
 * the same `stale`.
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

function* attempt(request: LockRequest, timing: Timing): Steps<Grant | null> {
  const { key, label, onLost } = request
  const io = ioFor(request.sync, request.local)
  const seen = yield* readDirectory(io, key)
  if (seen && isRecent(seen.mtimeMs, timing.stale) && !(yield* io.lstat(ownerPath(key)))) return null

  const directory = yield* takeDirectory(realDisk(io), key, timing.stale, label)
  if (!directory?.owner) {
    request.onBusy?.(ownerPath(key))
    return null
  }
  const { owner } = directory
  let granted = false
  try {
    yield* refuseReaders(io, key)
    // On another host, a pause as long as the lease may have cost us the owner file meanwhile.
    granted = yield* owner.verify(io)
  } finally {
    if (!granted) yield* quietly(directory.release(realDisk(io)))
  }
  if (!granted) return null
  const lose = (cause?: unknown): void =>
    onLost(`${key} was removed or taken over, or could not be renewed`, cause)
  owner.keep(io, onLost, new LockSide(owner.path))
  directory.keep(realDisk(ioFor(false, io.local)), timing, lose)
  return {
    recovered: directory.recovered,
    release: (sync, unused) => drive(directory.release(realDisk(ioFor(sync, io.local)), unused)),
    verify() {
      runSync(owner.verify(ioFor(true, io.local)))
      runSync(directory.verify(realDisk(ioFor(true, io.local))))
    },
  }
}

/** The lock's directory, if it is there. Anything else at its path is an error. */
function* readDirectory(io: Io, key: string): Steps<Seen | undefined> {
  const found = yield* io.lstat(key)
  if (found?.isDirectory()) {
    if ((yield* tolerate(io.readdir(key), 'EACCES', 'ENOTDIR'))?.length) {
      throw foreignError(key, 'a directory with files in it')
    }
    return found
  }
  if (found) yield* refuseOtherKind(io, key)
  return undefined
}

function* inspect({ key, sync, local }: LockAddress, stale: number): Steps<Holder[]> {
  const io = ioFor(sync, local)
  yield* readDirectory(io, key)
  const holder = yield* holderOf(realDisk(io), key, stale)
  return holder ? [holder] : yield* sideHolders(io, key, 'reader')
}
