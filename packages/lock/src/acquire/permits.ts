import {
  DEFAULT_LEASE_MS,
  drive,
  type Entry,
  type Io,
  ioFor,
  newEntry,
  quietly,
  type Steps,
  settle,
} from '@x/core'
import type { Backend, Grant, LockRequest } from '../backend.js'
import { fileGrant } from '../backends/lockfile/grant.js'
import { MOST_ROUNDS, stepAside } from '../backends/lockfile/lock-file.js'
import { LockError } from '../errors.js'
import type { HeldFile } from '../side/held-file.js'
import { LockSide } from '../side/lock-side.js'
import { formatRecord } from '../side/record.js'

/** The same backend, with its permits counted in the side directory. */
export function withPermits(backend: Backend, limit: number): Backend {
  const { name, supports, lease } = backend
  const attempt: Backend['attempt'] = (request) => drive(attemptPermit(backend, request, limit))
  return { name, supports, lease, attempt, inspect: (address) => backend.inspect?.(address) ?? [] }
}

/** One attempt at a permit: a shared hold from any backend with files, and one of `limit` entries. */
function* attemptPermit(backend: Backend, request: LockRequest, limit: number): Steps<Grant | null> {
  const io = ioFor(request.sync, request.local)
  const side = new LockSide(request.key)
  const lease = Math.ceil(backend.lease ?? DEFAULT_LEASE_MS)
  const before = yield* side.list(io, 'permit')
  const taken = yield* heldPermits(io, side, before, request.key, limit)
  if (yield* fillAll(io, taken, limit)) {
    for (const { path, owner } of taken) request.onBusy?.(path, owner)
    return null
  }

  const shared = yield* settle(backend.attempt(request))
  if (!shared) return null
  let held: HeldFile | undefined
  try {
    held = yield* takePermit(io, side, request, limit, lease)
  } finally {
    if (!held) yield* quietly(releaseAll([shared], request.sync))
    if (!held) yield* side.tidy(io)
  }
  if (!held) return null
  const permit = fileGrant({ held, recovered: false }, side, request, lease)
  return {
    recovered: shared.recovered || taken.length < before.length,
    release: (sync) => drive(releaseAll([permit, shared], sync)),
    verify: () => {
      permit.verify?.()
      return shared.verify?.()
    },
  }
}

/** Registers, then counts: of any `limit + 1` that register, the last sees all the others, and withdraws. */
function* takePermit(
  io: Io,
  side: LockSide,
  request: LockRequest,
  limit: number,
  lease: number,
): Steps<HeldFile | undefined> {
  const record = formatRecord('permit', 'shared', lease, request.label)
  const heldNow = function* (): Steps<Entry[]> {
    return yield* heldPermits(io, side, yield* side.list(io, 'permit'), request.key, limit)
  }
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    const held = yield* side.register(io, newEntry(side.path, 'permit', lease, limit), record)
    let isCounted = false
    try {
      isCounted = (yield* heldNow()).length <= limit && (yield* held.verify(io))
    } finally {
      if (!isCounted) yield* quietly(held.remove(io))
    }
    if (isCounted) return held
    // An entry that is seen only once may be a rival's that is about to withdraw too.
    const before = new Set((yield* heldNow()).map(({ name }) => name))
    yield* stepAside(io, round)
    const lasting = (yield* heldNow()).filter(({ name }) => before.has(name))
    if (yield* fillAll(io, lasting, limit)) break
  }
  return undefined
}

/** Whether these entries are reason to give up. Windows lists a deleted one for as long as anyone has it open. */
function* fillAll(io: Io, entries: Entry[], limit: number): Steps<boolean> {
  if (entries.length < limit) return false
  let count = 0
  for (const { path } of entries) if (yield* io.lstat(path)) count++
  return count >= limit
}

function* heldPermits(
  io: Io,
  side: LockSide,
  entries: Entry<'permit'>[],
  key: string,
  limit: number,
): Steps<Entry[]> {
  const held = yield* side.sweep(io, entries)
  const others = held.filter((entry) => entry.number !== limit)
  if (!others[0]) return held
  const message = `${key} is held with ${others[0].number} permits, but this call asks for ${limit}. Give every caller the same number.`
  throw new LockError('ELOCKPERMITS', key, message, { holders: yield* side.holders(io, others) })
}

function* releaseAll([first, ...rest]: Grant[], sync: boolean): Steps<void> {
  if (!first) return
  try {
    yield* settle(first.release(sync))
  } finally {
    yield* releaseAll(rest, sync)
  }
}
