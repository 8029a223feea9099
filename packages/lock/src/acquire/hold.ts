import { atExit, type Steps, settle } from '@x/core'
import type { Grant, LockMode } from '../backend.js'
import { LockError } from '../errors.js'
import type { Line } from './line.js'
import type { Settings } from './options.js'
import type { Queue } from './queue.js'

/**
 * One grant of one lock, and the handles that rest on it.
 *
 * - pending: not yet granted, though a backend can already report its loss.
 * - held: in its line, and released at exit. Plain shared requests of this thread join it.
 * - lost: as held, but nothing joins it, and `loss` says why.
 * - ended: its last user has left.
 */
export class Hold {
  readonly mode: LockMode
  readonly permits: number | undefined
  loss: LockError | undefined
  grant: Grant | undefined
  readonly observers = new Set<(loss: LockError) => void>()
  private users = 0
  private cancelExit: (() => void) | undefined

  constructor(
    readonly key: string,
    private readonly settings: Settings,
    private readonly line: Line,
    private readonly queue: Queue | undefined,
  ) {
    this.mode = settings.mode
    this.permits = settings.permits
  }

  readonly onLost = (reason: string, cause?: unknown): void => {
    if (this.loss) return
    const message = `The lock ${this.key} was lost: ${reason}. Someone else may hold it now, so acquire it again.`
    this.loss = new LockError('ELOCKLOST', this.key, message, cause === undefined ? {} : { cause })
    for (const observer of this.observers) observer(this.loss)
  }

  begin(grant: Grant): void {
    this.grant = grant
    this.users = 1
    this.line.add(this)
    if (this.settings.backend.supports.sync) this.cancelExit = atExit(() => this.end(true))
  }

  /** Once ended: another waiter is known to be next. */
  get isFollowed(): boolean {
    return this.queue?.isFollowed ?? false
  }

  get isJoinable(): boolean {
    return this.mode === 'shared' && !this.permits && !this.loss && this.users > 0
  }

  join(): this {
    this.users++
    return this
  }

  *leave(sync: boolean, unused: boolean): Steps<void> {
    if (--this.users === 0) yield* this.end(sync, unused)
  }

  private *end(sync: boolean, unused = false): Steps<void> {
    const { grant } = this
    if (!grant) return
    this.grant = undefined
    this.cancelExit?.()
    try {
      yield* settle(grant.release(sync, unused))
    } finally {
      if (this.queue) yield* this.queue.leave(sync)
      this.line.drop(this)
    }
  }
}
