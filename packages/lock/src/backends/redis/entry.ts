import { clock } from '@x/core'
import type { LockRequest } from '../../backend.js'
import { LockError } from '../../errors.js'
import type { Action, Answer, StoredEntry, Wish } from './script.js'
import type { Server } from './server.js'

/** The part of a lease that we count on. The rest covers clocks that run at different rates, and a late timer. */
const TRUSTED = 0.9

/** One request's entry in the server. It has a lease while it waits, and keeps that lease when it is granted. */
export class Entry {
  readonly id: string
  readonly wish: Wish
  /** Counted from when a renewal was sent, which is no later than when the server saw it. */
  private trustedUntil = Number.NEGATIVE_INFINITY

  constructor(
    readonly server: Server,
    readonly request: LockRequest,
  ) {
    const { mode, permits, token } = request
    this.id = server.newId()
    this.wish = { mode, permits, wantsToken: token, lease: server.lease }
  }

  /** For how many more ms the server is sure to keep the entry. */
  get timeLeft(): number {
    return this.trustedUntil - clock()
  }

  /**
   * Whether a grant will last until its first renewal. One that came late, as after a pause or while the client
   * was loading, is renewed now.
   */
  async willLast(): Promise<boolean> {
    if (this.timeLeft > this.server.lease / 2) return true
    return (await this.send('renew')) !== undefined && this.timeLeft > 0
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
}
