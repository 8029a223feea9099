import { atExit, clock, DEFAULT_LEASE_MS, Entry, type Io, quietly, retryOnce, type Steps } from '@x/core'
import type { QueueHints } from '../backend.js'
import { LockSide } from '../side/lock-side.js'
import { formatRecord } from '../side/record.js'
import { byPlace, isActive, TOUCH_MS } from '../side/tickets.js'
import type { Settings } from './options.js'
import type { Relay } from './relay.js'

/** The nearest waiter that must go first, and how many tickets there are up to it. */
export interface Ahead {
  ticket: Entry
  count: number
}

/** The largest number that an entry's name can hold. */
const LAST_PLACE = 999_999_999_999_999

/**
 * One caller's place among the processes that want a lock. The queue gives order and never safety, so
 * nothing here fails: a caller that cannot use it just makes its attempts.
 *
 * An exclusive holder keeps its ticket until it releases, so that the release wakes its successor alone.
 */
export class Queue implements QueueHints {
  readonly side: LockSide
  readonly relay: Relay | undefined
  sawReaders: boolean | undefined
  isReleaseSeen = false
  /** After `leave`: someone is known to be waiting still. */
  isFollowed = false
  ticket: Entry | undefined
  readonly #io: Io
  readonly #settings: Settings
  readonly #kind: 'ticket' | 'sharedticket'
  #follower: Entry | undefined
  #isFirst = false
  #place = 1
  #touchedAt = 0
  #cancelExit: (() => void) | undefined

  constructor(key: string, io: Io, settings: Settings) {
    this.side = new LockSide(key)
    this.relay = io.local ? settings.relay : undefined
    this.#io = io
    this.#settings = settings
    this.#kind = settings.mode === 'shared' && !settings.permits ? 'sharedticket' : 'ticket'
  }

  /**
   * `undefined` when it is this caller's turn. A caller that is `watching` the ticket ahead has no use for
   * an exact count, so while that ticket's owner is active the queue is seldom listed.
   */
  ahead(watching?: Ahead): Steps<Ahead | undefined> {
    return quietly(this.#findAhead(watching))
  }

  /** Takes a ticket behind those last seen, or shows that its holder is still there. */
  stand(): Steps<void> {
    return quietly(this.#keepTicket())
  }

  /** Gives up the ticket, if any, and wakes a waiter who could not otherwise tell. */
  *leave(sync: boolean): Steps<void> {
    const { ticket, side } = this
    if (!ticket && this.isReleaseSeen && !side.wasSeen) return
    const io = this.#io.as(sync)
    this.ticket = undefined
    this.#cancelExit?.()
    if (ticket) yield* quietly(retryOnce(() => io.unlink(ticket.path)))
    else if (!(yield* quietly(retryOnce(() => side.exists(io))))) return
    // A holder that was killed as it let go left a socket, and no lock whose takeover would sweep it.
    else if (this.isReleaseSeen) yield* quietly(side.sweepSockets(io))
    // An rmdir that fails costs several times what this look does.
    this.isFollowed = !!this.#follower && !!(yield* quietly(io.lstat(this.#follower.path)))
    if (this.isFollowed ? !ticket || !this.isReleaseSeen : !(yield* side.tidy(io)))
      yield* quietly(io.touch(side.path))
  }

  *#findAhead(watching: Ahead | undefined): Steps<Ahead | undefined> {
    const io = this.#io
    if (this.ticket && clock() - this.#touchedAt < TOUCH_MS) {
      // Newcomers go behind, so the first in line need look no more often than it touches its ticket.
      if (this.#isFirst) return undefined
      if (watching && (yield* isActive(io, watching.ticket))) return watching
    }
    this.#isFirst = false
    this.sawReaders = undefined
    const entries = yield* this.side.list(io, 'ticket', 'sharedticket', 'reader')
    const tickets = entries.filter(({ kind }) => kind !== 'reader')
    const readers = entries.filter(({ kind }) => kind === 'reader')
    this.sawReaders = (this.relay?.sift(readers) ?? readers).length > 0
    if (entries.length === 0 && !this.ticket) return undefined

    const before = this.#findPlace(tickets)
    if (this.ticket && !tickets.some(({ name }) => name === this.ticket?.name)) yield* this.leave(io.sync)
    for (let ticket = before.pop(); ticket; ticket = before.pop()) {
      if (yield* isActive(io, ticket)) return { ticket, count: before.length + 1 }
    }
    this.#isFirst = this.ticket !== undefined
    return undefined
  }

  /** Notes where this caller stands among these tickets, and gives those that go before it, in order. */
  #findPlace(tickets: Entry[]): Entry[] {
    const last = tickets.sort(byPlace).at(-1)
    this.#follower = last && this.ticket && byPlace(this.ticket, last) < 0 ? last : undefined
    // This thread's other tickets cannot move while it blocks, so it stands in for the first of them.
    const mine = (this.#settings.sync ? tickets.find((ticket) => ticket.isMine) : undefined) ?? this.ticket
    if (!this.ticket) this.#place = mine?.number ?? (last?.number ?? 0) + 1
    const alone = this.#kind === 'ticket'
    return tickets.filter(
      (ticket) => (!mine || byPlace(ticket, mine) < 0) && (alone || ticket.kind === 'ticket'),
    )
  }

  *#keepTicket(): Steps<void> {
    const io = this.#io
    const { side } = this
    if (this.ticket && clock() - this.#touchedAt < TOUCH_MS) return
    this.#touchedAt = clock()
    if (this.ticket) {
      yield* io.touch(this.ticket.path)
      return yield* side.hide(io)
    }
    const { backend, mode, permits, label } = this.#settings
    const lease = Math.ceil(Math.max(backend.lease ?? DEFAULT_LEASE_MS, 2 * TOUCH_MS))
    const plain = Entry.mine(side.path, this.#kind, lease, Math.min(this.#place, LAST_PLACE))
    const ticket = this.relay?.mark(plain) ?? plain
    const fd = yield* side.add(io, () => io.open(ticket.path, 'wx', 0o644))
    this.ticket = ticket
    this.#cancelExit = atExit(() => this.leave(true))
    // The name says the rest.
    if (label !== undefined || permits)
      yield* quietly(io.write(fd, formatRecord('ticket', mode, lease, label), 0))
    yield* io.close(fd)
  }
}
