import { type Awaitable, advance, atExit, ioFor, isPromise, type Line, type Steps, settle } from '@x/core'
import type { Grant, LockMode } from '../backend.js'
import { LockError, unsupported } from '../errors.js'
import { LockSide } from '../side/lock-side.js'
import type { Address } from './address.js'
import { type Held, lineFor, type User } from './lines.js'
import type { Settings } from './options.js'
import { leaveSide, type Tickets } from './tickets.js'

/** Tells a test exactly when a worker is blocked. */
const channel = process.getBuiltinModule('node:diagnostics_channel').channel('x-lock')

/**
 * One grant of one lock, and the handles that rest on it.
 *
 * - pending: not yet granted, though a backend can already report its loss.
 * - held: it has its `grant`, is in its line, and is released at exit. Once it has a `loss`, nothing joins it.
 * - ended: its last user has left.
 */
export class Hold implements Held {
  readonly key: string
  readonly permits: number | undefined
  readonly users = new Set<User>()
  readonly side: LockSide | undefined
  mode: LockMode
  loss: LockError | undefined
  grant: Grant | undefined
  /** There if other processes were about. */
  tickets: Tickets | undefined
  /** For a shared hold that is joined: when a new request may do so. */
  drain: { isActive: boolean; opensAt(): number } | undefined
  line: Line<Held> | undefined
  private cancelExit: (() => void) | undefined

  constructor(
    readonly address: Address,
    readonly settings: Settings,
  ) {
    this.key = address.standsFor ?? address.key
    this.mode = settings.mode
    this.permits = settings.permits
    this.side = address.io && new LockSide(address.key)
  }

  get ticket(): string | undefined {
    return this.tickets?.mine?.name
  }

  lose(reason: string, cause?: unknown): void {
    if (this.loss) return
    const message = `The lock ${this.key} was lost: ${reason}. Someone else may hold it now, so acquire it again.`
    this.loss = new LockError('ELOCKLOST', this.key, message, cause === undefined ? {} : { cause })
    for (const user of this.users) user.onLost?.(this.loss)
  }

  begin(grant: Grant): void {
    const { backend } = this.settings
    this.grant = grant
    if (backend.supports.sync) this.cancelExit = atExit(() => this.leave(undefined, true))
    this.line = lineFor(backend, this.address.key)
    this.line.holds.add(this)
    // A sync caller does not stand in the line, so nothing has kept it yet.
    if (this.settings.sync) advance(this.line)
    if (channel.hasSubscribers) this.publish('hold')
  }

  publish(event: 'wait' | 'wait-end' | 'hold' | 'release'): void {
    channel.publish({ event, key: this.key, mode: this.mode, permits: this.permits })
  }

  verify(): Awaitable<void> {
    return this.grant?.verify?.()
  }

  *downgrade(sync: boolean): Steps<void> {
    const { grant, line } = this
    if (!grant || !line || this.mode === 'shared') return
    if (!grant.downgrade) throw unsupported(this.settings.backend, this.key, 'downgrade()')
    yield* settle(grant.downgrade(sync))
    if (this.loss) throw this.loss
    this.publish('release')
    this.mode = 'shared'
    this.publish('hold')
    yield* this.#leaveQueue(sync)
    advance(line)
  }

  /** Ends it once its last user, or with `undefined` everyone, has left. `unused`: its caller never got it. */
  *leave(user: User | undefined, sync: boolean, unused = false): Steps<void> {
    const { grant, line, users } = this
    // The last user stays, to hear of a loss that the release finds.
    if (user && users.size > (users.has(user) ? 1 : 0)) return void users.delete(user)
    if (!grant || !line) return
    this.grant = undefined
    this.cancelExit?.()
    try {
      const releasing = grant.release(sync, unused)
      if (isPromise(releasing)) yield releasing
    } finally {
      yield* this.#leaveQueue(sync)
      line.holds.delete(this)
      advance(line)
      if (channel.hasSubscribers) this.publish('release')
    }
  }

  *#leaveQueue(sync: boolean): Steps<void> {
    const { tickets, side, address } = this
    if (tickets) yield* tickets.leave(sync)
    if (tickets || !side || !address.io) return
    const io = ioFor(sync, address.io.local)
    try {
      if (!(yield* io.lstat(side.path))) return
    } catch {
      // It may be there.
    }
    yield* leaveSide(io, side)
  }
}
