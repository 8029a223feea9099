// Who holds a lock and who waits for it, for `inspect`, `onWait` and errors. Nothing here changes anything.
import { clock, ioFor, type Steps, self, settle, type Waiter, wallClock } from '@x/core'
import type { Backend, Holder, LockAddress } from '../backend.js'
import { type LockError, timeoutError } from '../errors.js'
import { holderIn, LockSide } from '../side/lock-side.js'
import type { Address } from './address.js'
import { lineFor } from './lines.js'
import type { Settings } from './options.js'
import { stateOfTicket, ticketsIn } from './tickets.js'

/** An error or a notice does not wait longer than this to learn who holds the lock. */
const INSPECT_MS = 1000

export const asked = ({ key, io }: Address, sync: boolean): LockAddress => ({
  key,
  sync,
  local: io?.local ?? false,
})

/** As far as the backend can tell in good time. */
function* holdersOf(address: Address, { backend, sync }: Settings, waiter: Waiter): Steps<Holder[]> {
  try {
    return (yield* waiter.race(backend.inspect?.(asked(address, sync)), clock() + INSPECT_MS)) ?? []
  } catch {
    return []
  }
}

/** Calls `onWait`, if this call has yet to. */
export function* tellCaller(address: Address, settings: Settings, waiter: Waiter): Steps<void> {
  const { onWait } = settings
  if (!onWait || waiter.hasWaited) return
  waiter.hasWaited = true
  onWait(yield* holdersOf(address, settings, waiter))
}

export function* timedOut(address: Address, settings: Settings, waiter: Waiter): Steps<LockError> {
  const { backend, timeout, mode } = settings
  const holders = yield* holdersOf(address, settings, waiter)
  const [own] = lineFor(backend, address.key).holds
  return timeoutError(address.standsFor ?? address.key, timeout, holders, { mode, own: own?.mode })
}

/** The next one first; `undefined` if the backend cannot tell. All the async waiters of one thread count as one. */
export function* waitersOf(
  backend: Backend,
  address: LockAddress,
  holders: Holder[] = [],
): Steps<Holder[] | undefined> {
  if (backend.waiters) return yield* settle(backend.waiters(address))
  if (!backend.supports.files || backend.wait) return undefined
  const { key, sync, local } = address
  const io = ioFor(sync, local)
  const writer = holders.find(({ mode }) => mode === 'exclusive')
  const waiters: Holder[] = []
  for (const ticket of yield* ticketsIn(io, new LockSide(key))) {
    const { owner, kind, name } = ticket
    // An exclusive holder keeps its ticket, but stops touching it.
    const heldSince = writer && writer.pid === owner?.pid ? (writer.since?.getTime() ?? wallClock()) + 1 : 0
    const waits = ticket.isMine
      ? ![...lineFor(backend, key).holds].some((hold) => hold.ticket === name)
      : (yield* stateOfTicket(io, ticket, heldSince)) === 'active'
    if (!waits) continue
    const host = owner?.host === self().host ? { host: self().hostName } : {}
    const mode = kind === 'ticket' ? 'exclusive' : 'shared'
    waiters.push((yield* holderIn(io, ticket)) ?? { pid: owner?.pid, mode, ...host })
  }
  return waiters
}
