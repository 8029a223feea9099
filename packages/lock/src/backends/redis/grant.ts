import { timers } from '@x/core'
import type { Grant } from '../../backend.js'
import { awake, ignore } from '../patience.js'
import type { Entry } from './entry.js'
import type { StoredEntry } from './script.js'

const GONE = 'Redis no longer has it: its lease ran out, its key was removed, or the server lost its data'

/**
 * A lock that Redis has granted.
 *
 * - held: it is renewed every quarter of its lease.
 * - lost: that has been reported, and it is left to expire.
 * - released: only the answer to the release can still tell of a loss.
 */
export class RedisGrant implements Grant {
  readonly recovered: boolean
  readonly token: bigint | undefined
  private state: 'held' | 'lost' | 'released' = 'held'
  private timer: NodeJS.Timeout | undefined
  /** Why the last renewal failed, if it did. */
  private failure: unknown

  constructor(
    private readonly entry: Entry,
    granted: StoredEntry,
  ) {
    this.recovered = granted.recovered ?? false
    this.token = granted.token === undefined ? undefined : BigInt(granted.token)
    this.schedule()
  }

  /** If Redis cannot be asked, the lease answers: it has not run out, so the lock counts as held. */
  verify(): Promise<void> | undefined {
    return this.checkLease() ? awake(this.renew()) : undefined
  }

  /** Without an answer we cannot know which mode we hold, so a failure is a loss. */
  async downgrade(): Promise<void> {
    try {
      if (!(await awake(this.entry.send('downgrade')))) this.lose(GONE)
    } catch (error) {
      this.lose('Redis did not answer the downgrade', error)
    }
  }

  async release(_sync: boolean, unused?: boolean): Promise<void> {
    const { onLost } = this.entry.request
    const wasLost = this.state === 'lost'
    this.state = 'released'
    timers().clearTimeout(this.timer)
    const left = this.entry.send(unused ? 'refuse' : 'leave')
    if (wasLost) return void (await awake(left).catch(ignore))
    try {
      if (!(await awake(left))) onLost(GONE)
    } catch (error) {
      onLost('Redis did not answer the release', error)
    }
  }

  private schedule(): void {
    const { timeLeft, wish } = this.entry
    const beat = (): void => {
      if (!this.checkLease()) return
      void this.renew()
      this.schedule()
    }
    this.timer = timers()
      .setTimeout(beat, Math.min(wish.lease / 4, timeLeft + 1))
      .unref()
  }

  /** A failure proves nothing, and the next renewal tries again. */
  private async renew(): Promise<void> {
    try {
      if (!(await this.entry.send('renew'))) this.lose(GONE)
      this.failure = undefined
    } catch (error) {
      this.failure = error
    }
    this.checkLease()
  }

  /** Whether it is still held, as far as our own clock can tell. */
  private checkLease(): boolean {
    if (this.entry.timeLeft <= 0) this.lose('its lease could not be renewed in time', this.failure)
    return this.state === 'held'
  }

  private lose(reason: string, cause?: unknown): void {
    if (this.state !== 'held') return
    this.state = 'lost'
    timers().clearTimeout(this.timer)
    this.entry.request.onLost(reason, cause)
  }
}
