import {
  anInteger,
  checkOptions,
  clock,
  DEFAULT_LEASE_MS,
  drive,
  Entry,
  type HeldFile,
  Io,
  isOver,
  LONGEST_LEASE_MS,
  liveness,
  type Owner,
  ownClock,
  quietly,
  runSync,
  type Steps,
  stateOf,
} from '@x/core'
import type { Backend, Grant, HintedRequest, Holder, LockAddress, LockRequest } from '../../backend.js'
import { LockSide } from '../../side/lock-side.js'
import { formatRecord } from '../../side/record.js'
import { LockFile, MOST_ROUNDS, stepAside } from './lock-file.js'
import { readOccupant } from './occupant.js'

export interface LockfileOptions {
  /** How long a holder that cannot be shown alive or dead may stay silent, in ms. 10,000 by default. */
  lease?: number
}

/** The default backend: a file created with `O_EXCL` that names its owner. It needs nothing installed. */
export function lockfile(options?: LockfileOptions): Backend {
  checkOptions(options, { lease: anInteger(100, LONGEST_LEASE_MS) })
  const lease = options?.lease ?? DEFAULT_LEASE_MS
  return {
    name: 'lockfile',
    supports: { files: true, shared: true, sync: true },
    lease,
    attempt: (request) => drive(attempt(request, lease)),
    inspect: (address) => drive(inspect(address)),
  }
}

/**
 * A writer takes the lock file and then looks for readers; a reader registers and then looks for the
 * lock file. So of two that cross, at least one sees the other, and withdraws. Each also looks first,
 * so that a hopeless attempt gets in nobody's way.
 */
function* attempt(request: HintedRequest, lease: number): Steps<Grant | null> {
  const io = new Io(request.sync, request.local)
  if (request.wasBusy && (yield* isStillHeld(io, request))) return null
  const file = new LockFile(request.key, lease)
  const record = formatRecord('lockfile', request.mode, lease, request.label)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const outcome = yield* request.mode === 'shared'
      ? share(io, file, record, lease)
      : exclude(io, file, record, round === 0 && request.noReaders)
    if (outcome === 'busy') break
    if (outcome !== 'crossed') return keepAsGrant(io, outcome.held, request, outcome.recovered)
    yield* stepAside(io, round)
  }
  return null
}

/** Two holders in quick succession can have one mtime, so a record is read again after this long. */
const REREAD_MS = 1000
const lastSeen = new WeakMap<LockRequest, { mtimeMs: number; readAt: number; owner: Owner | undefined }>()

/** A waiter's poll, at the cost of one stat and one look at the holder. False means only "make an attempt". */
function* isStillHeld(io: Io, request: LockRequest): Steps<boolean> {
  const mtimeMs = (yield* io.lstat(request.key))?.mtimeMs
  if (mtimeMs === undefined) return false
  let seen = lastSeen.get(request)
  if (seen?.mtimeMs !== mtimeMs || clock() - seen.readAt > REREAD_MS) {
    seen = { mtimeMs, readAt: clock(), owner: (yield* readOccupant(io, request.key))?.owner }
    lastSeen.set(request, seen)
  }
  const state = seen.owner && liveness(seen.owner, io.local)
  return state === 'running' || state === 'stopped'
}

type Outcome = { held: HeldFile; recovered: boolean } | 'busy' | 'crossed'

function* exclude(io: Io, file: LockFile, record: Buffer, noReaders?: boolean): Steps<Outcome> {
  const { side } = file
  const readers = noReaders ? [] : yield* side.list(io, 'reader')
  if (readers.length > 0 && (yield* side.survivors(io, readers)).length > 0) return 'busy'
  const taken = yield* file.take(io, record)
  if (!taken) return 'busy'
  let alone = false
  try {
    alone = taken.readers.length === 0 || (yield* side.survivors(io, taken.readers)).length === 0
  } finally {
    if (!alone) yield* quietly(taken.held.remove(io, taken.recovered))
  }
  return alone ? { held: taken.held, recovered: taken.recovered || readers.length > 0 } : 'crossed'
}

function* share(io: Io, file: LockFile, record: Buffer, lease: number): Steps<Outcome> {
  const { side } = file
  const state = yield* file.look(io)
  if (state === 'held') return 'busy'
  // Readers alone must not let the entries of killed ones pile up.
  yield* side.survivors(io, yield* side.list(io, 'reader'))

  const held = yield* side.register(io, Entry.mine(side.path, 'reader', lease), record)
  let outcome: Outcome = 'crossed'
  try {
    const taken = state === 'stale' ? yield* file.take(io, record) : null
    if (taken) yield* taken.held.remove(io)
    // Whoever takes the lock file after ours has gone will see us, and withdraw.
    const admitted = (taken || !(yield* io.lstat(file.path))) && (yield* held.verify(io))
    if (admitted) outcome = { held, recovered: taken?.recovered ?? false }
    return outcome
  } finally {
    if (outcome === 'crossed') yield* quietly(side.withdraw(io, held))
  }
}

export function keepAsGrant(io: Io, held: HeldFile, request: LockRequest, recovered: boolean): Grant {
  held.keep(io, request.onLost)
  return {
    recovered,
    release: (sync, unused) =>
      drive(held.remove(io.as(sync), unused && recovered && request.mode === 'exclusive')),
    verify: () => void runSync(held.verify(io.as(true))),
  }
}

function* inspect({ key, sync, local }: LockAddress): Steps<Holder[]> {
  const io = new Io(sync, local)
  const side = new LockSide(key)
  const occupant = yield* readOccupant(io, key)
  const readers = yield* side.holders(io, yield* side.list(io, 'reader'))
  // Beside readers, a lock file is only an attempt that is about to withdraw.
  if (readers.length > 0 || !occupant) return readers
  return isOver(yield* stateOf(occupant, io, ownClock)) ? [] : [occupant.holder]
}
