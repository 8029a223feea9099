import {
  anInteger,
  checkOptions,
  DEFAULT_LEASE_MS,
  drive,
  type Entry,
  type Io,
  ioFor,
  isOver,
  LONGEST_LEASE_MS,
  newEntry,
  quietly,
  type Steps,
} from '@x/core'
import type { Backend, Grant, Holder, LockAddress, LockRequest } from '../../backend.js'
import { holderState, ownerState } from '../../side/holder-state.js'
import { LockSide } from '../../side/lock-side.js'
import { formatRecord } from '../../side/record.js'
import { fileGrant, type Granted } from './grant.js'
import { LockFile, MOST_ROUNDS, stepAside } from './lock-file.js'
import { readLockFile } from './read.js'

export interface LockfileOptions {
  /** How long a holder that cannot be shown alive or dead may stay silent, in ms. 10,000 by default. */
  lease?: number | undefined
}

/** The default backend: a file created with `O_EXCL` that names its owner. It needs nothing installed. */
export function lockfile(options?: LockfileOptions): Backend {
  if (options !== undefined) checkOptions(options, { lease: anInteger(100, LONGEST_LEASE_MS) })
  const lease = options?.lease ?? DEFAULT_LEASE_MS
  return {
    name: 'lockfile',
    supports: { files: true, shared: true, sync: true },
    lease,
    attempt: (request) => drive(attempt(request, lease)),
    inspect: (address) => drive(inspect(address)),
  }
}

/** It is ours; or a reader or else the lock file is in the way; or we met another caller, and withdrew. */
type Outcome = Granted | { reader?: Entry } | 'crossed'

/**
 * A writer takes the lock file and then looks for readers; a reader registers and then looks for the
 * lock file. So of two that cross, at least one sees the other, and withdraws. Each also looks first,
 * so that a hopeless attempt gets in nobody's way.
 */
function* attempt(request: LockRequest, lease: number): Steps<Grant | null> {
  const { key, mode, party } = request
  const io = ioFor(request.sync, request.local)
  const file = new LockFile(key, lease)
  const record = formatRecord('lockfile', mode, lease, request.label)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const outcome = yield* mode === 'shared'
      ? share(io, file, record, lease)
      : exclude(io, file, record, party)
    if (outcome === 'crossed') yield* stepAside(io, round)
    else if ('held' in outcome) return fileGrant(outcome, file.side, request, lease)
    else {
      // On Windows a directory that is watched cannot go.
      if (!file.found?.isDirectory)
        request.onBusy?.(outcome.reader?.path ?? key, (outcome.reader ?? file.found)?.owner)
      break
    }
  }
  return null
}

function* exclude(io: Io, file: LockFile, record: string, party: number | undefined): Steps<Outcome> {
  const { side } = file
  const isInTheWay = ({ number }: Entry): boolean => number !== party
  const readers = (yield* side.list(io, 'reader')).filter(isInTheWay)
  const [reader] = readers.length > 0 ? yield* side.sweep(io, readers) : []
  if (reader) return { reader }
  const taken = yield* file.take(io, record)
  if (!taken) return {}
  const { held, recovered } = taken
  let isAlone = false
  try {
    const crossed = taken.readers.filter(isInTheWay)
    isAlone = crossed.length === 0 || (yield* side.sweep(io, crossed)).length === 0
  } finally {
    if (!isAlone) yield* quietly(held.remove(io, recovered))
  }
  return isAlone ? { held, recovered: recovered || readers.length > 0 } : 'crossed'
}

function* share(io: Io, file: LockFile, record: string, lease: number): Steps<Outcome> {
  const { side } = file
  const state = yield* file.look(io)
  if (state === 'held') return {}
  const held = yield* side.register(io, newEntry(side.path, 'reader', lease), record)
  let outcome: Outcome = 'crossed'
  try {
    const taken = state === 'stale' ? yield* file.take(io, record) : null
    if (taken) yield* taken.held.remove(io)
    // Whoever takes the lock file after ours has gone will see us, and withdraw.
    if ((!taken && (yield* io.lstat(file.path))) || !(yield* held.verify(io))) return outcome
    // Readers alone must not let the entries of killed ones pile up. For that, the cheaper judgement will do.
    const readers = yield* side.sweep(io, yield* side.list(io, 'reader'), ownerState)
    const reader = readers.find(({ number }) => number > 0)
    outcome = reader ? { reader } : { held, recovered: taken?.recovered ?? false }
    return outcome
  } finally {
    if (outcome === 'crossed' || !('held' in outcome)) yield* quietly(side.withdraw(io, held))
  }
}

function* inspect({ key, sync, local }: LockAddress): Steps<Holder[]> {
  const io = ioFor(sync, local)
  const side = new LockSide(key)
  const found = yield* readLockFile(io, key)
  const entries = (yield* side.list(io, 'reader')).filter(({ number }) => !found || number === 0)
  const readers = yield* side.holders(io, entries)
  // Beside readers, a lock file is only an attempt that is about to withdraw.
  if (readers.length > 0 || !found) return readers
  return isOver(yield* holderState(found, io)) ? [] : [found.holder]
}
