import type { Backend, Grant, LockRequest } from '../backend.js'
import { Io } from '../base/io.js'
import { drive, quietly, type Steps, settle } from '../base/steps.js'
import { LockError } from '../errors.js'
import { keepAsGrant } from '../lockfile/backend.js'
import { MOST_ROUNDS, stepAside } from '../lockfile/lock-file.js'
import { DEFAULT_LEASE_MS } from '../owner/lease.js'
import type { Presence } from '../owner/presence.js'
import { formatRecord } from '../owner/record.js'
import { Entry } from '../side/entry.js'
import { LockSide } from '../side/lock-side.js'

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
  let presence: Presence | undefined
  try {
    presence = yield* takeSeat(io, side, request, limit, lease)
  } finally {
    if (!presence) yield* quietly(releaseAll([shared], request.sync))
    if (!presence) yield* side.tidy(io)
  }
  if (!presence) return null
  const seat = keepAsGrant(io, presence, request, false)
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
): Steps<Presence | undefined> {
  const record = formatRecord('permit', 'shared', lease, request.label)
  const countNow = function* (): Steps<number> {
    return yield* count(io, side, yield* side.list(io, 'permit'), request.key, limit)
  }
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    const presence = yield* side.register(io, Entry.mine(side.path, 'permit', lease, limit), record)
    let seated = false
    try {
      seated = (yield* countNow()) <= limit && (yield* presence.verify(io))
    } finally {
      if (!seated) yield* quietly(presence.remove(io))
    }
    if (seated) return presence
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
