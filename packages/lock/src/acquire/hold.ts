import { type Awaitable, atExit, type Entry, type Steps, settle } from '@x/core'
import type { Grant, LockMode } from '../backend.js'
import { LockError, unsupported } from '../errors.js'
import type { Address } from './address.js'
import { Drain } from './drain.js'
import { publish } from './events.js'
import type { Line } from './line.js'
import type { Settings } from './options.js'
import type { Queue } from './queue.js'
import { drawToken } from './token.js'

/** How a lock is let go. `unused` says that its caller never got it. */
export interface Ending {
  sync: boolean
  unused?: boolean
}

export function releaseGrant(grant: Grant, { sync, unused = false }: Ending): Steps<void> {
  return settle(grant.release(sync, unused))
}

/** Whatever rests on a hold. */
export interface User {
  onLost(loss: LockError): void
}

/**
 * One grant of one lock, and the handles that rest on it. Other copies of this package use its members.
 *
 * - pending: not yet granted, though a backend can already report its loss.
 * - held: in its line, and released at exit. Once it has a `loss`, nothing joins it.
 * - ended: its last user has left.
 */
export class Hold {
  readonly key: string
  readonly permits: number | undefined
  readonly users = new Set<User>()
  mode: LockMode
  recovered = false
  token: bigint | undefined
  loss: LockError | undefined
  readonly #address: Address
  readonly #settings: Settings
  readonly #queue: Queue | undefined
  #state: 'pending' | { grant: Grant; line: Line; cancelExit: (() => void) | undefined } | 'ended' = 'pending'
  #drain: Drain | undefined

  constructor(address: Address, settings: Settings, queue: Queue | undefined) {
    this.key = address.standsFor ?? address.key
    this.mode = settings.mode
    this.permits = settings.permits
    this.#address = address
    this.#settings = settings
    this.#queue = queue
  }

  readonly onLost = (reason: string, cause?: unknown): void => {
    if (this.loss) return
    const message = `The lock ${this.key} was lost: ${reason}. Someone else may hold it now, so acquire it again.`
    this.loss = new LockError('ELOCKLOST', this.key, message, cause === undefined ? {} : { cause })
    for (const user of this.users) user.onLost(this.loss)
  }

  begin(grant: Grant, line: Line): void {
    const cancelExit = this.#settings.backend.supports.sync
      ? atExit(() => this.#end({ sync: true }))
      : undefined
    this.#state = { grant, line, cancelExit }
    this.recovered = grant.recovered ?? false
    this.token = grant.token
    line.add(this)
    publish('hold', this)
  }

  /** Once ended: another waiter is known to be next. */
  get isFollowed(): boolean {
    return this.#queue?.isFollowed ?? false
  }

  /** Whether a plain shared request of this thread can rest on it too. */
  get isJoinable(): boolean {
    return this.mode === 'shared' && !this.permits && !this.loss && typeof this.#state === 'object'
  }

  /** Whether a writer has been seen to wait for this shared hold. */
  get isDraining(): boolean {
    return this.#drain?.isActive ?? false
  }

  /** The time on the clock before which a new shared request should not join; 0 if it may now. */
  opensAt(): number {
    this.#drain ??= new Drain(this.#address, this.#settings, this.users)
    return this.#drain.opensAt()
  }

  keeps(ticket: Entry): boolean {
    return this.#queue?.ticket?.name === ticket.name
  }

  verify(): Awaitable<void> {
    if (typeof this.#state === 'object') return this.#state.grant.verify?.()
  }

  /** For a backend that gave none. */
  *drawToken(): Steps<bigint> {
    const { key, io } = this.#address
    if (!io) throw unsupported(this.#settings.backend, key, '"token"')
    return yield* drawToken(io, key, () => this.#assertHeld())
  }

  *downgrade(sync: boolean): Steps<void> {
    if (typeof this.#state !== 'object' || this.mode === 'shared') return
    const { grant, line } = this.#state
    if (!grant.downgrade) throw unsupported(this.#settings.backend, this.key, 'downgrade()')
    yield* settle(grant.downgrade(sync))
    if (this.loss) throw this.loss
    publish('release', this)
    this.mode = 'shared'
    publish('hold', this)
    if (this.#queue) yield* this.#queue.leave(sync)
    line.advance()
  }

  *leave(user: User, ending: Ending): Steps<void> {
    // The last user stays, to hear of a loss that the release finds.
    if (this.users.size > (this.users.has(user) ? 1 : 0)) this.users.delete(user)
    else yield* this.#end(ending)
  }

  *#assertHeld(): Steps<void> {
    yield* settle(this.verify())
    if (this.loss) throw this.loss
  }

  *#end(ending: Ending): Steps<void> {
    if (typeof this.#state !== 'object') return
    const { grant, line, cancelExit } = this.#state
    this.#state = 'ended'
    cancelExit?.()
    try {
      yield* releaseGrant(grant, ending)
    } finally {
      if (this.#queue) yield* this.#queue.leave(ending.sync)
      line.drop(this)
      publish('release', this)
    }
  }
}
