import { clock, timers } from '@x/core'
import type { Grant, LockRequest } from '../../backend.js'
import { LockError } from '../../errors.js'
import { awake, ignore } from '../patience.js'
import type { Action, Answer, StoredEntry, Wish } from './script.js'
import type { Server } from './server.js'

/** The part of a lease that we count on. The rest covers clocks that run at different rates, and a late timer. */
const TRUSTED = 0.9
const GONE = 'Redis no longer has it: its lease ran out, its key was removed, or the server lost its data'

/**
 * One request's entry in the server. It has a lease while it waits, and keeps that lease when it is granted.
 *
 * - asked: `attempt` or `wait` is running.
 * - held: it is renewed every quarter of its lease.
 * - over: lost, which has been reported, or released. Only the answer to the release can still tell of a loss.
 */
export class Entry implements Grant {
  readonly id: string
  readonly wish: Wish
  recovered = false
  token: bigint | undefined
  private isHeld = false
  /** Counted from when a renewal was sent, which is no later than when the server saw it. */
  private trustedUntil = Number.NEGATIVE_INFINITY
  private timer: NodeJS.Timeout | undefined
  /** Why the last renewal failed, if it did. */
  private failure: unknown

  constructor(
    readonly server: Server,
    readonly request: LockRequest,
  ) {
    this.id = server.newId()
    this.wish = {
      mode: request.mode,
      permits: request.permits,
      wantsToken: request.token,
      lease: server.lease,
    }
  }

  /** For how many more ms the server is sure to keep the entry. */
  get timeLeft(): number {
    return this.trustedUntil - clock()
  }

  /** Gives the entry as the server has it, or `undefined` if it has none. */
  async send(action: Action): Promise<StoredEntry | undefined> {
    const { key, label, permits } = this.request
    const sentAt = clock()
    const answer = await this.server.run<Answer>(key, action, this.id, this.wish, label)
    if (answer.state === 'absent') return undefined
    if (answer.state === 'mismatch') {
      const message = `${key} is held with ${answer.permits} permits, but this call asks for ${permits}. Give every caller the same number.`
      throw new LockError('ELOCKPERMITS', key, message)
    }
    this.trustedUntil = Math.max(this.trustedUntil, sentAt + this.server.lease * TRUSTED)
    return answer
  }

  async attempt(): Promise<Grant | null> {
    try {
      const granted = await this.send('try')
      if (granted && (await this.willLast())) return this.hold(granted)
      if (granted) await this.send('refuse')
      return null
    } catch (error) {
      // The command may have run, or may yet run when the client connects again.
      this.send('refuse').catch(ignore)
      throw error
    }
  }

  /**
   * Whether a grant will last until its first renewal. One that came late, as after a pause or while the client
   * was loading, is renewed now.
   */
  async willLast(): Promise<boolean> {
    if (this.timeLeft > this.server.lease / 2) return true
    return (await this.send('renew')) !== undefined && this.timeLeft > 0
  }

  hold({ recovered = false, token }: StoredEntry): Grant {
    this.isHeld = true
    this.recovered = recovered
    this.token = token === undefined ? undefined : BigInt(token)
    this.schedule()
    return this
  }

  /** If Redis cannot be asked, the lease answers: it has not run out, so the lock counts as held. */
  verify(): Promise<void> | undefined {
    return this.checkLease() ? awake(this.renew()) : undefined
  }

  /** Without an answer we cannot know which mode we hold, so a failure is a loss. */
  downgrade(): Promise<void> {
    return this.change('downgrade', 'the downgrade', this.lose)
  }

  release(_sync: boolean, unused?: boolean): Promise<void> {
    return this.change(unused ? 'refuse' : 'leave', 'the release', this.end() ? this.request.onLost : ignore)
  }

  private async change(action: Action, what: string, onLost: LockRequest['onLost']): Promise<void> {
    try {
      if (!(await awake(this.send(action)))) onLost(GONE)
    } catch (error) {
      onLost(`Redis did not answer ${what}`, error)
    }
  }

  private schedule(): void {
    const beat = (): void => {
      if (!this.checkLease()) return
      void this.renew()
      this.schedule()
    }
    const ms = Math.min(this.server.lease / 4, this.timeLeft + 1)
    this.timer = timers().setTimeout(beat, ms).unref()
  }

  /** A failure proves nothing, and the next renewal tries again. */
  private async renew(): Promise<void> {
    try {
      if (!(await this.send('renew'))) this.lose(GONE)
      this.failure = undefined
    } catch (error) {
      this.failure = error
    }
    this.checkLease()
  }

  /** Whether it is still held, as far as our own clock can tell. */
  private checkLease(): boolean {
    if (this.timeLeft <= 0) this.lose('its lease could not be renewed in time', this.failure)
    return this.isHeld
  }

  private readonly lose = (reason: string, cause?: unknown): void => {
    if (this.end()) this.request.onLost(reason, cause)
  }

  /** Stops the renewals, and says whether it was held until now. */
  private end(): boolean {
    const wasHeld = this.isHeld
    this.isHeld = false
    timers().clearTimeout(this.timer)
    return wasHeld
  }
}
