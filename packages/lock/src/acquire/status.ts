import { Io, type Steps, self, settle, wallClock } from '@x/core'
import type { Backend, Holder, LockAddress } from '../backend.js'
import { LockSide } from '../side/lock-side.js'
import { byPlace, isWaiting } from '../side/tickets.js'
import { Line } from './line.js'

/**
 * Who waits for a lock, the next one first; `undefined` if the backend cannot tell. All the async waiters of
 * one thread count as one. Changes nothing.
 */
export function* waitersOf(
  backend: Backend,
  address: LockAddress,
  holders: Holder[] = [],
): Steps<Holder[] | undefined> {
  if (backend.waiters) return yield* settle(backend.waiters(address))
  if (!backend.supports.files || backend.wait) return undefined
  const { key, sync, local } = address
  const io = new Io(sync, local)
  const side = new LockSide(key)
  const writer = holders.find(({ mode }) => mode === 'exclusive')
  const waiters: Holder[] = []
  for (const ticket of (yield* side.list(io, 'ticket', 'sharedticket')).sort(byPlace)) {
    const { owner, kind } = ticket
    // An exclusive holder keeps its ticket, but stops touching it.
    const heldSince = writer && writer.pid === owner?.pid ? (writer.since?.getTime() ?? wallClock()) : 0
    const waits = ticket.isMine
      ? ![...Line.of(backend, key).holds].some((hold) => hold.keeps(ticket))
      : yield* isWaiting(io, ticket, heldSince)
    if (!waits) continue
    const host = owner?.host === self().host ? { host: self().hostName } : {}
    const mode = kind === 'ticket' ? 'exclusive' : 'shared'
    waiters.push((yield* side.holderOf(io, ticket)) ?? { pid: owner?.pid, mode, ...host })
  }
  return waiters
}
