// A thread's plain shared requests rest on one hold. They must pass waiting writers, or a request that is nested
// in another could wait for its own release.
import { clock, drive, quietly, type Steps, type Waiter } from '@x/core'
import { takeHold } from './acquisition.js'
import type { Address } from './address.js'
import type { Hold } from './hold.js'
import { lineFor } from './lines.js'
import type { Settings } from './options.js'
import { withPermits } from './permits.js'
import { asked, waitersOf } from './status.js'

/** How often those who join a shared hold look whether a writer is waiting for it. */
const LOOK_MS = 200
const SHORTEST_CLOSURE_MS = 1000

const isJoinable = ({ mode, permits, loss, grant }: Hold): boolean =>
  mode === 'shared' && !permits && !loss && grant !== undefined

function opensAt(hold: Hold): number {
  hold.drain ??= drainOf(hold)
  return hold.drain.opensAt()
}

/** As `takeHold`, in any mode. It stands apart so that a program that only writes carries no sharing. */
export function takeInAnyMode(address: Address, settings: Settings, waiter: Waiter): Steps<Hold | undefined> {
  const { backend, mode, permits } = settings
  if (!permits) return (mode === 'shared' ? takeShare : takeHold)(address, settings, waiter)
  const counting = backend.supports.permits ? backend : withPermits(backend, permits)
  return takeHold(address, { ...settings, backend: counting }, waiter)
}

/** Gives the hold that this thread has already, where it can. */
function* takeShare(address: Address, settings: Settings, waiter: Waiter): Steps<Hold | undefined> {
  const { deadline } = waiter
  const find = (): Hold | undefined =>
    ([...lineFor(settings.backend, address.key).holds] as Hold[]).findLast(isJoinable)
  for (;;) {
    const share = find()
    const closedUntil = share && !settings.sync ? opensAt(share) : 0
    if (share && !closedUntil) return share
    waiter.deadline = Math.min(closedUntil || deadline, deadline)
    const hold = yield* takeHold(address, settings, waiter, () => {
      const come = find()
      return come && !opensAt(come) ? come : undefined
    })
    waiter.deadline = deadline
    if (hold || !share || waiter.left() <= 0) return hold
    if (isJoinable(share)) return share
  }
}

/**
 * Ends a shared hold for a waiting writer, however its users overlap.
 *
 * The hold stays open until the users from before the writer have gone; what runs inside a later user is known,
 * where that is a `withLock`, and joins by re-entry. Then the hold closes. If it still does not end, its users
 * must be waiting for those who are kept out: these are let in, and it closes again for longer.
 */
function drainOf({ address, settings, users }: Hold): NonNullable<Hold['drain']> {
  let lookedAt = clock()
  let writer: { seenAt: number; earlier: object[]; opensAt: number } | undefined

  /** Where the backend cannot tell, a writer is assumed. If there is none, the next request gets a new hold. */
  function* look(): Steps<void> {
    lookedAt = clock()
    const waiters = yield* waitersOf(settings.backend, asked(address, false))
    if (waiters?.every(({ mode }) => mode === 'shared')) writer = undefined
    else writer ??= { seenAt: clock(), earlier: [...users], opensAt: 0 }
  }

  return {
    get isActive() {
      return writer !== undefined
    },
    opensAt() {
      const now = clock()
      if (now - lookedAt > LOOK_MS) void drive(quietly(look()))
      if (!writer) return 0
      const { earlier, seenAt } = writer
      while (earlier.length > 0 && !users.has(earlier.at(-1) as object)) earlier.pop()
      if (earlier.length > 0) return 0
      if (writer.opensAt <= now) writer.opensAt = now + Math.max(SHORTEST_CLOSURE_MS, 2 * (now - seenAt))
      return writer.opensAt
    },
  }
}
