import {
  atExit,
  clock,
  DEFAULT_LEASE_MS,
  Entry,
  type Io,
  liveness,
  quietly,
  retryOnce,
  type Steps,
} from '@x/core'
import { LockSide } from '../side/lock-side.js'
import type { Settings } from './options.js'

/** A waiter touches its ticket this often, and is passed over, though it keeps its place, once silent. */
const TOUCH_MS = 450
const SILENT_MS = 1000

/** The nearest waiter that must go first, and how many tickets there are up to it. */
export interface Ahead {
  ticket: Entry
  count: number
}

/**
 * One caller's place among the processes that want a lock. The queue gives order and never safety, so
 * nothing here fails: a caller that cannot use it just makes its attempts.
 *
 * An exclusive holder keeps its ticket until it releases, so that the release wakes its successor alone.
 */
export class Queue {
  readonly side: LockSide
  /** Whether the last look showed any shared holder; `undefined` if it failed. */
  sawReaders: boolean | undefined
  /** After `leave`: someone is known to be waiting still. */
  isFollowed = false
  private ticket: Entry | undefined
  private follower: Entry | undefined
  private isFirst = false
  private place = 1
  private touchedAt = 0
  private cancelExit: (() => void) | undefined

  constructor(
    key: string,
    private readonly io: Io,
    private readonly settings: Settings,
  ) {
    this.side = new LockSide(key)
  }

  /**
   * `undefined` when it is this caller's turn. A caller that is `watching` the ticket ahead has no use for
   * an exact count, so while that ticket's owner is active the queue is seldom listed.
   */
  ahead(watching?: Ahead): Steps<Ahead | undefined> {
    return quietly(this.findAhead(watching))
  }

  /** Takes a ticket behind those last seen, or shows that its holder is still there. */
  stand(): Steps<void> {
    return quietly(this.keepTicket())
  }

  /** Gives up the ticket, if any. Wakes the first waiter, who watches the directory, if others remain. */
  *leave(sync: boolean): Steps<void> {
    const io = this.io.as(sync)
    const { ticket, side } = this
    this.ticket = undefined
    this.cancelExit?.()
    if (ticket) yield* quietly(retryOnce(() => io.unlink(ticket.path)))
    else if (!(yield* quietly(retryOnce(() => side.exists(io))))) return
    // An rmdir that fails costs several times what this look does.
    this.isFollowed =
      this.follower !== undefined && (yield* quietly(io.lstat(this.follower.path))) !== undefined
    if (this.isFollowed || !(yield* side.tidy(io))) yield* quietly(io.touch(side.path))
  }

  get hasTicket(): boolean {
    return this.ticket !== undefined
  }

  private get kind(): 'ticket' | 'sharedticket' {
    return this.settings.mode === 'shared' && !this.settings.permits ? 'sharedticket' : 'ticket'
  }

  private *findAhead(watching: Ahead | undefined): Steps<Ahead | undefined> {
    if (this.ticket && clock() - this.touchedAt < TOUCH_MS) {
      // Newcomers go behind, so the first in line need look no more often than it touches its ticket.
      if (this.isFirst) return undefined
      if (watching && (yield* this.isActive(watching.ticket))) return watching
    }
    this.isFirst = false
    this.sawReaders = undefined
    const entries = yield* this.side.list(this.io, 'ticket', 'sharedticket', 'reader')
    const tickets = entries.filter(({ kind }) => kind !== 'reader')
    this.sawReaders = tickets.length < entries.length
    if (entries.length === 0 && !this.ticket) return undefined

    const before = this.findPlace(tickets)
    if (this.ticket && !tickets.some(({ name }) => name === this.ticket?.name))
      yield* this.leave(this.io.sync)
    for (let ticket = before.pop(); ticket; ticket = before.pop()) {
      if (yield* this.isActive(ticket)) return { ticket, count: before.length + 1 }
    }
    this.isFirst = this.ticket !== undefined
    return undefined
  }

  /** Notes where this caller stands among these tickets, and gives those that go before it, in order. */
  private findPlace(tickets: Entry[]): Entry[] {
    const last = tickets.sort(byPlace).at(-1)
    this.follower = last && this.ticket && byPlace(this.ticket, last) < 0 ? last : undefined
    // This thread's other tickets cannot move while it blocks, so it stands in for the first of them.
    const mine = (this.settings.sync ? tickets.find((ticket) => ticket.isMine) : undefined) ?? this.ticket
    if (!this.ticket) this.place = mine?.number ?? (last?.number ?? 0) + 1
    const alone = this.kind === 'ticket'
    return tickets.filter(
      (ticket) => (!mine || byPlace(ticket, mine) < 0) && (alone || ticket.kind === 'ticket'),
    )
  }

  /** Whether the ticket's owner can be expected to take its turn. Removes one that never will. */
  private *isActive(ticket: Entry): Steps<boolean> {
    const { io } = this
    const touched = (yield* io.lstat(ticket.path))?.mtimeMs
    if (touched === undefined) return false
    const { owner } = ticket
    const state = owner ? liveness(owner, io.local) : 'unknown'
    if (state === 'stopped') return false
    const silence = state === 'dead' ? Number.POSITIVE_INFINITY : Math.abs(Date.now() - touched)
    if (state !== 'running' && silence > ticket.lease) yield* quietly(io.unlink(ticket.path))
    return silence < Math.min(SILENT_MS, ticket.lease)
  }

  private *keepTicket(): Steps<void> {
    const { io, side } = this
    const lease = Math.max(this.settings.backend.lease ?? DEFAULT_LEASE_MS, 2 * TOUCH_MS)
    if (clock() - this.touchedAt < TOUCH_MS && this.ticket) return
    this.touchedAt = clock()
    if (this.ticket) return yield* io.touch(this.ticket.path)

    const ticket = Entry.mine(side.path, this.kind, Math.ceil(lease), Math.min(this.place, LAST_PLACE))
    const fd = yield* side.add(io, () => io.open(ticket.path, 'wx', 0o644))
    this.ticket = ticket
    this.cancelExit = atExit(() => this.leave(true))
    yield* io.close(fd)
  }
}

/** The largest number that an entry's name can hold. */
const LAST_PLACE = 10 ** 15 - 1

function byPlace(a: Entry, b: Entry): number {
  return a.number - b.number || (a.name < b.name ? -1 : a.name > b.name ? 1 : 0)
}
