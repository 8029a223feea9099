import { DEFAULT_LEASE_MS, Entry, euid, type Io, type Steps, settle } from '@x/core'
import type { HintedRequest } from '../backend.js'
import type { LockSide } from '../side/lock-side.js'
import { formatRecord } from '../side/record.js'
import { byPlace, isActive } from '../side/tickets.js'
import { Handle } from './handle.js'
import { Hold } from './hold.js'
import { Line } from './line.js'
import type { Settings } from './options.js'
import { Queue } from './queue.js'

/** A baton that this thread has raised. It counts until anyone unlinks it, or until `close`, which does so too. */
export interface Baton {
  entry: Entry
  close(): Steps<void>
}

/**
 * Lets one user's writers pass a lock among themselves, while other writers stay out even in the gaps.
 * Between two of them stands a baton: a `reader` entry whose number is the user's id plus one. To all others
 * that is a shared holder, but an exclusive request that has a relay passes it, alive or dead.
 *
 * Make one for each request. It acts only with the default backend, on a local disk.
 */
export class Relay {
  /** This user's batons, as the grant's own listing showed them. */
  batons: Entry[] = []
  readonly #number = (euid() ?? 0) + 1
  #grant: { io: Io; side: LockSide; ticket: Entry | undefined } | undefined

  /** Whether the lock was granted in a way that allows a relay. */
  get isActive(): boolean {
    return this.#grant !== undefined
  }

  /** Whether the next waiter has a relay too, and looks able to take its turn. It is only a hint. */
  *nextJoins(): Steps<boolean> {
    if (!this.#grant?.side.wasSeen) return false
    const { io, side, ticket } = this.#grant
    const tickets = (yield* side.list(io, 'ticket', 'sharedticket')).sort(byPlace)
    const next = tickets.find(({ name }) => name !== ticket?.name)
    return !!next?.name.endsWith(this.#mark) && (yield* isActive(io, next as Entry))
  }

  /** Call it while the lock is held, and only if `isActive`. */
  *raise(): Steps<Baton> {
    if (!this.#grant) throw new Error('A baton needs a lock that was granted with its relay')
    const { io, side } = this.#grant
    const entry = Entry.mine(side.path, 'reader', DEFAULT_LEASE_MS, this.#number)
    const held = yield* side.register(
      io,
      entry,
      formatRecord('lockfile', 'shared', DEFAULT_LEASE_MS, 'commit'),
    )
    held.keep(io, () => {})
    return { entry, close: () => side.withdraw(io, held) }
  }

  /** After the release: one attempt that passes every waiter, since those may be waiting for the baton. */
  *retake(settings: Settings): Steps<Handle | undefined> {
    if (!this.#grant) return undefined
    const { backend, sync, mode, label } = settings
    const key = this.#grant.side.lockPath
    const io = this.#grant.io.as(sync)
    const queue = new Queue(key, io, { ...settings, relay: this })
    const hold = new Hold({ key, io }, settings, queue)
    const request: HintedRequest = { key, sync, local: io.local, mode, label, onLost: hold.onLost, queue }
    const grant = yield* settle(backend.attempt(request))
    if (!grant) return undefined
    hold.begin(grant, Line.of(backend, key))
    const handle = new Handle(settings)
    handle.add(hold)
    return handle
  }

  // The rest is for the queue and the default backend.

  /** Gives the readers that are not this user's batons. */
  sift<Reader extends Entry>(readers: Reader[]): Reader[] {
    this.batons = readers.filter(({ number }) => number === this.#number)
    return readers.filter(({ number }) => number !== this.#number)
  }

  /** Marks a ticket at the end of its nonce, which means nothing to those who know of no relay. */
  mark(ticket: Entry): Entry {
    return Entry.parse(ticket.side, [ticket.name + this.#mark], [ticket.kind])[0] ?? ticket
  }

  granted(io: Io, side: LockSide, ticket: Entry | undefined): void {
    this.#grant = { io, side, ticket }
  }

  get #mark(): string {
    return `relay${this.#number}`
  }
}
