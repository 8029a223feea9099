import { DEFAULT_LEASE_MS, drive, Entry, type HeldFile, Io, quietly, type Steps, settle } from '@x/core'
import type { Backend, Grant, LockRequest } from '../backend.js'
import { keepAsGrant } from '../backends/lockfile/backend.js'
import { MOST_ROUNDS, stepAside } from '../backends/lockfile/lock-file.js'
import { LockError } from '../errors.js'
import { LockSide } from '../side/lock-side.js'
import { formatRecord } from '../side/record.js'

/** One attempt at a permit: a shared hold from any backend with files, and one of `limit` entries. */
export function* attemptPermit(backend: Backend, request: LockRequest, limit: number): Steps<Grant | null> {
  const io = new Io(request.sync, request.local)
  const side = new LockSide(request.key)
  const lease = Math.ceil(backend.lease ?? DEFAULT_LEASE_MS)
  const before = yield* side.list(io, 'permit')
  const taken = yield* count(io, side, before, request.key, limit)
  if (taken >= limit) return null

  const shared = yield* settle(backend.attempt(request))
  if (!shared) return null
  let held: HeldFile | undefined
  try {
    held = yield* takeSeat(io, side, request, limit, lease)
  } finally {
    if (!held) yield* quietly(releaseAll([shared], request.sync))
    if (!held) yield* side.tidy(io)
  }
  if (!held) return null
  const seat = keepAsGrant(io, held, request, false)
  return {
    recovered: shared.recovered || taken < before.length,
    release: (sync) => drive(releaseAll([seat, shared], sync)),
    verify: () => {
      seat.verify?.()
      shared.verify?.()
    },
  }
}

/** Registers, then counts: of any `limit + 1` that register, the last sees all the others, and withdraws. */
function* takeSeat(
  io: Io,
  side: LockSide,
  request: LockRequest,
  limit: number,
  lease: number,
): Steps<HeldFile | undefined> {
  const record = formatRecord('permit', 'shared', lease, request.label)
  const countNow = function* (): Steps<number> {
    return yield* count(io, side, yield* side.list(io, 'permit'), request.key, limit)
  }
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    const held = yield* side.register(io, Entry.mine(side.path, 'permit', lease, limit), record)
    let seated = false
    try {
      seated = (yield* countNow()) <= limit && (yield* held.verify(io))
    } finally {
      if (!seated) yield* quietly(held.remove(io))
    }
    if (seated) return held
    yield* stepAside(io, round)
    if ((yield* countNow()) >= limit) break
  }
  return undefined
}

function* count(
  io: Io,
  side: LockSide,
  entries: Entry<'permit'>[],
  key: string,
  limit: number,
): Steps<number> {
  const seated = yield* side.survivors(io, entries)
  const others = seated.filter((entry) => entry.number !== limit)
  if (!others[0]) return seated.length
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
