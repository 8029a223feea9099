// A ticket is a waiter's entry in the side directory. Its number is its place, and its mtime a sign of life.
import { type Entry, type Io, liveness, ownClock, quietly, type Steps, stateOf, wallClock } from '@x/core'

/** A waiter touches its ticket this often, and is passed over, though it keeps its place, once silent. */
export const TOUCH_MS = 450
const SILENT_MS = 1000

export function byPlace(a: Entry, b: Entry): number {
  return a.number - b.number || (a.name < b.name ? -1 : a.name > b.name ? 1 : 0)
}

/** Whether the ticket's owner can be expected to take its turn, may yet come back, or never will. */
function* stateOfTicket(
  io: Io,
  ticket: Entry,
  touchedAfter = -1,
): Steps<'active' | 'silent' | 'gone' | 'over'> {
  const touched = (yield* io.lstat(ticket.path))?.mtimeMs
  if (touched === undefined) return 'gone'
  const { owner, lease } = ticket
  const state = liveness(owner, io.local)
  const silence = Math.abs(wallClock() - touched)
  if (state === 'dead') return 'over'
  if (state === 'unknown' && (silence > lease || (yield* stateOf(ticket, io, ownClock)) === 'dead'))
    return 'over'
  return state !== 'stopped' && touched > touchedAfter && silence < Math.min(SILENT_MS, lease)
    ? 'active'
    : 'silent'
}

/** Changes nothing. A ticket that was last touched by `heldSince` is the holder's. */
export function* isWaiting(io: Io, ticket: Entry, heldSince: number): Steps<boolean> {
  return (yield* stateOfTicket(io, ticket, heldSince && heldSince + 1)) === 'active'
}

/** Removes a ticket whose owner will never take its turn. */
export function* isActive(io: Io, ticket: Entry): Steps<boolean> {
  const state = yield* stateOfTicket(io, ticket)
  if (state === 'over') yield* quietly(io.unlink(ticket.path))
  return state === 'active'
}
