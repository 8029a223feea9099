import {
  anInteger,
  checkOptions,
  clock,
  DEFAULT_LEASE_MS,
  drive,
  Entry,
  type HeldFile,
  holderState,
  Io,
  isOver,
  LONGEST_LEASE_MS,
  liveness,
  ownClock,
  quietly,
  type Steps,
  stateOf,
} from '@x/core'
import type { Relay } from '../../acquire/relay.js'
import type { Backend, Grant, HintedRequest, Holder, LockAddress, LockRequest } from '../../backend.js'
import { isBaton, LockSide } from '../../side/lock-side.js'
import { formatRecord } from '../../side/record.js'
import { FileGrant } from './grant.js'
import { LockFile, MOST_ROUNDS, stepAside } from './lock-file.js'
import { type FoundLock, readLockFile } from './read.js'

export interface LockfileOptions {
  /** How long a holder that cannot be shown alive or dead may stay silent, in ms. 10,000 by default. */
  lease?: number | undefined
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
  const { key, mode } = request
  const io = new Io(request.sync, request.local)
  const seen = lastSeen.get(request)
  if (seen && (yield* isStillHeld(io, seen))) {
    request.onBusy?.(key, seen.owner)
    return null
  }
  // A backend that wraps this one may have changed the key.
  const queue = request.queue?.side.lockPath === key ? request.queue : undefined
  const file = new LockFile(key, lease, queue?.side)
  const record = formatRecord('lockfile', mode, lease, request.label)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const mayBeReaders = round > 0 || queue?.sawReaders !== false
    const readers = mayBeReaders ? yield* file.side.list(io, 'reader') : []
    const outcome = yield* mode === 'shared'
      ? share(io, file, record, readers, lease)
      : exclude(io, file, record, readers, queue?.relay)
    if (outcome === 'crossed') {
      yield* stepAside(io, round)
    } else if ('held' in outcome) {
      const grant = new FileGrant(io, outcome.held, file.side, request, lease)
      grant.recovered = outcome.recovered
      if (queue) queue.isReleaseSeen = true
      queue?.relay?.granted(io, file.side, queue.ticket)
      return grant
    } else {
      if (file.found?.state === 'alive') lastSeen.set(request, { ...file.found, readAt: clock() })
      request.onBusy?.(outcome.reader?.path ?? key, (outcome.reader ?? file.found)?.owner)
      break
    }
  }
  return null
}

/** Two holders in quick succession can have one mtime, so a record is read again after this long. */
const REREAD_MS = 1000
type Seen = FoundLock & { readAt: number }
const lastSeen = new WeakMap<LockRequest, Seen>()

/** A waiter's poll, at the cost of one stat and one look at the holder. False means only "make an attempt". */
function* isStillHeld(io: Io, { path, mtimeMs, owner, readAt }: Seen): Steps<boolean> {
  if (clock() - readAt > REREAD_MS || (yield* io.lstat(path))?.mtimeMs !== mtimeMs) return false
  const state = liveness(owner, io.local)
  return state === 'running' || state === 'stopped'
}

/** It is ours; or a reader or else the lock file is in the way; or we met another caller, and withdrew. */
type Outcome = { held: HeldFile; recovered: boolean } | { reader?: Entry } | 'crossed'

function* exclude(
  io: Io,
  file: LockFile,
  record: Buffer,
  listed: Entry<'reader'>[],
  relay: Relay | undefined,
): Steps<Outcome> {
  const { side } = file
  const readers = relay?.sift(listed) ?? listed
  const [reader] = readers.length > 0 ? yield* side.survivors(io, readers) : []
  if (reader) return { reader }
  const taken = yield* file.take(io, record)
  if (!taken) return {}
  const { held, recovered } = taken
  let isAlone = false
  try {
    const crossed = relay?.sift(taken.readers) ?? taken.readers
    isAlone = crossed.length === 0 || (yield* side.survivors(io, crossed)).length === 0
  } finally {
    if (!isAlone) yield* quietly(recovered ? held.forfeit(io) : held.remove(io))
  }
  return isAlone ? { held, recovered: recovered || readers.length > 0 } : 'crossed'
}

function* share(
  io: Io,
  file: LockFile,
  record: Buffer,
  readers: Entry<'reader'>[],
  lease: number,
): Steps<Outcome> {
  const { side } = file
  const state = yield* file.look(io)
  if (state === 'held') return {}
  // Readers alone must not let the entries of killed ones pile up. For that, the cheaper judgement will do.
  yield* side.survivors(io, readers, stateOf)

  const held = yield* side.register(io, Entry.mine(side.path, 'reader', lease), record)
  let outcome: Outcome = 'crossed'
  try {
    const taken = state === 'stale' ? yield* file.take(io, record) : null
    if (taken) yield* taken.held.remove(io)
    // Whoever takes the lock file after ours has gone will see us, and withdraw.
    const isAdmitted = (taken || !(yield* io.lstat(file.path))) && (yield* held.verify(io))
    if (isAdmitted) outcome = { held, recovered: taken?.recovered ?? false }
    return outcome
  } finally {
    if (outcome === 'crossed') yield* quietly(side.withdraw(io, held))
  }
}

function* inspect({ key, sync, local }: LockAddress): Steps<Holder[]> {
  const io = new Io(sync, local)
  const side = new LockSide(key)
  const found = yield* readLockFile(io, key)
  const entries = (yield* side.list(io, 'reader')).filter((entry) => !(found && isBaton(entry)))
  const readers = yield* side.holders(io, entries)
  // Beside readers, a lock file is only an attempt that is about to withdraw.
  if (readers.length > 0 || !found) return readers
  return isOver(yield* holderState(found, io, ownClock)) ? [] : [found.holder]
}
