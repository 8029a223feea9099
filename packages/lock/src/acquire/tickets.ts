// How processes wait for a lock that has files. A ticket is a waiter's entry in the side directory: its number is
// its place, and its mtime a sign of life. Tickets give order and never safety, so nothing here fails: a caller
// that cannot use them just makes its attempts.
import {
  atExit,
  clock,
  DEFAULT_LEASE_MS,
  discard,
  type Entry,
  type Io,
  ioFor,
  liveness,
  newEntry,
  quietly,
  type Steps,
  wallClock,
} from '@x/core'
import { ownerState } from '../side/holder-state.js'
import type { LockSide } from '../side/lock-side.js'
import { formatRecord } from '../side/record.js'
import type { Settings } from './options.js'

/** A waiter touches its ticket this often, and is passed over, though it keeps its place, once silent. */
const TOUCH_MS = 450
const SILENT_MS = 1000
/** The largest number that an entry's name can hold. */
const LAST_PLACE = 999_999_999_999_999

/** The nearest waiter that must go first, and how many tickets there are up to it. */
export interface Ahead {
  ticket: Entry
  count: number
}

function byPlace(a: Entry, b: Entry): number {
  return a.number - b.number || (a.name < b.name ? -1 : a.name > b.name ? 1 : 0)
}

/** In the order of their turns. */
export function* ticketsIn(io: Io, side: LockSide): Steps<Entry[]> {
  return (yield* side.list(io, 'ticket', 'sharedticket')).sort(byPlace)
}

/** What ends the name of a ticket whose owner asks as one of this party. */
export const partyMark = (party: number | undefined): string => (party ? `party${party}` : '')

/** Whether the ticket's owner can be expected to take its turn, may yet come back, or never will. */
export function* stateOfTicket(io: Io, ticket: Entry, touchedAfter = 0): Steps<'active' | 'silent' | 'over'> {
  const touched = (yield* io.lstat(ticket.path))?.mtimeMs
  if (touched === undefined) return 'silent'
  const { owner, lease } = ticket
  const state = liveness(owner, io.local)
  const silence = Math.abs(wallClock() - touched)
  if (state === 'dead') return 'over'
  if (state === 'unknown' && (silence > lease || (yield* ownerState(ticket, io)) === 'dead')) return 'over'
  const isFresh = touched > touchedAfter && silence < Math.min(SILENT_MS, lease)
  return state !== 'stopped' && isFresh ? 'active' : 'silent'
}

/** Removes a ticket whose owner will never take its turn. */
function* isActive(io: Io, ticket: Entry): Steps<boolean> {
  const state = yield* stateOfTicket(io, ticket)
  if (state === 'over') yield* discard(io, ticket.path)
  return state === 'active'
}

const touch = (io: Io, path: string): Steps<unknown> =>
  quietly(io.lutimes(path, wallClock() / 1000, wallClock() / 1000))

/** After a release or a wait: removes the side directory, or else wakes a waiter who could not otherwise tell. */
export function* leaveSide(io: Io, side: LockSide): Steps<void> {
  if (yield* side.tidy(io)) return
  // A holder that was killed as it let go left a socket, and no lock whose takeover would sweep it.
  yield* quietly(side.sweepRemains(io))
  if (!(yield* side.tidy(io))) yield* touch(io, side.path)
}

/** One caller's place. An exclusive holder keeps it until it releases, so that the release wakes one process. */
export class Tickets {
  mine: Entry | undefined
  private next: Entry | undefined
  private isFirst = false
  private place = 1
  private touchedAt = 0
  private cancelExit: (() => void) | undefined
  private readonly kind: 'ticket' | 'sharedticket'

  constructor(
    private readonly side: LockSide,
    private readonly io: Io,
    private readonly settings: Settings,
  ) {
    this.kind = settings.mode === 'shared' && !settings.permits ? 'sharedticket' : 'ticket'
  }

  /**
   * `undefined` when it is this caller's turn. A caller that is `watching` the ticket ahead has no use for
   * an exact count, so while that ticket's owner is active the directory is seldom listed.
   */
  *ahead(watching: Ahead | undefined): Steps<Ahead | undefined> {
    const { io } = this
    if (this.mine && clock() - this.touchedAt < TOUCH_MS) {
      // Newcomers go behind, so the first in line need look no more often than it touches its ticket.
      if (this.isFirst) return undefined
      if (watching && (yield* isActive(io, watching.ticket))) return watching
    }
    this.isFirst = false
    const all = yield* ticketsIn(io, this.side)
    this.next = all.find((ticket) => this.mine && byPlace(this.mine, ticket) < 0)
    // This thread's other tickets cannot move while it blocks, so it stands in for the first of them.
    const mine = (io.sync ? all.find((ticket) => ticket.isMine) : undefined) ?? this.mine
    if (!this.mine) this.place = mine?.number ?? (all.at(-1)?.number ?? 0) + 1
    else if (!all.some(({ name }) => name === this.mine?.name)) yield* this.leave(io.sync)

    const before = all.filter(
      (ticket) =>
        (!mine || byPlace(ticket, mine) < 0) && (this.kind === 'ticket' || ticket.kind === 'ticket'),
    )
    for (let ticket = before.pop(); ticket; ticket = before.pop())
      if (yield* isActive(io, ticket)) return { ticket, count: before.length + 1 }
    this.isFirst = this.mine !== undefined
    return undefined
  }

  /** For a holder: the waiter whose turn is next. It is only a hint, and may be as old as the hold. */
  *behind(): Steps<Entry | undefined> {
    const { io, mine } = this
    if (this.next) return this.next
    const next = (yield* ticketsIn(io, this.side)).find((ticket) => !mine || byPlace(mine, ticket) < 0)
    if (next && (yield* isActive(io, next))) this.next = next
    return this.next
  }

  /** Takes a ticket behind those last seen, or shows that its holder is still there. */
  *stand(): Steps<void> {
    const { io, side } = this
    if (this.mine && clock() - this.touchedAt < TOUCH_MS) return
    this.touchedAt = clock()
    if (this.mine) {
      yield* touch(io, this.mine.path)
      return yield* side.hide(io)
    }
    const { backend, mode, permits, label, party } = this.settings
    const lease = Math.ceil(Math.max(backend.lease ?? DEFAULT_LEASE_MS, 2 * TOUCH_MS))
    const ticket = newEntry(side.path, this.kind, lease, Math.min(this.place, LAST_PLACE), partyMark(party))
    const create = (): Steps<number> => io.open(ticket.path, 'wx', 0o644)
    // A directory that has tickets is in place already.
    const fd = (this.place > 1 ? yield* quietly(create()) : undefined) ?? (yield* side.add(io, create))
    this.mine = ticket
    this.cancelExit = atExit(() => this.leave(true))
    // The name says the rest.
    if (label !== undefined || permits)
      yield* quietly(io.write(fd, Buffer.from(formatRecord('ticket', mode, lease, label)), 0))
    yield* io.close(fd)
  }

  *leave(sync: boolean): Steps<void> {
    const { mine, next } = this
    const io = ioFor(sync, this.io.local)
    this.mine = undefined
    this.cancelExit?.()
    if (mine) yield* discard(io, mine.path)
    // Those behind a ticket watch it, and the last of them will remove the directory.
    if (!mine || !next || !(yield* quietly(io.lstat(next.path)))) yield* leaveSide(io, this.side)
  }
}
