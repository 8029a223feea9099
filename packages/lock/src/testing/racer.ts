import type { Child } from './child.js'
import { testingError } from './errors.js'
import type { Checkpoint, LockUse } from './messages.js'
import type { Racer, Run } from './race-types.js'
import type { Trial } from './trial.js'

export type Outcome =
  { type: 'returned'; value: unknown } | { type: 'threw'; error: Error } | { type: 'killed' }

/** One child's run in one trial. */
export class RunningRacer implements Racer {
  readonly index: number
  readonly pid: number
  done: Promise<void> = Promise.resolve()
  /** `free` is `running` past every checkpoint. In any but `new` and `ended` it may be blocked. */
  state: 'new' | 'running' | 'paused' | 'free' | 'ended' = 'new'
  outcome: Outcome | undefined
  /** The checkpoints at which it waits, oldest first. */
  readonly stops: Checkpoint[] = []
  /** Whether it has answered the last ping. */
  idle = false

  constructor(
    private readonly trial: Trial,
    readonly child: Child,
    readonly run: Run,
    private readonly args: unknown[],
  ) {
    this.index = run.index
    this.pid = child.pid
    child.removeAllListeners()
    child.on('locks', () => trial.changed())
    child.on('idle', () => {
      this.idle = true
    })
    child.on('checkpoint', (checkpoint) => {
      if (this.state === 'free' || this.state === 'ended') return child.proceed(checkpoint)
      this.stops.push(checkpoint)
      trial.changed()
    })
  }

  /** Only the test can make it go on. */
  get isHeld(): boolean {
    return this.state === 'new' || this.state === 'paused' || this.stops.length > 0
  }

  get isMoving(): boolean {
    return !this.isHeld && this.state !== 'ended'
  }

  /** Its uses of one lock. A paused racer was stopped with no chance to report them. */
  uses(key: string, state: LockUse['state']): LockUse[] {
    if (this.state === 'paused' && this.stops.length === 0) return []
    return this.child.locks.filter((use) => use.key === key && use.state === state)
  }

  /** Starts it, or lets it past its oldest checkpoint. */
  step(): void {
    const stop = this.stops.shift()
    if (stop) this.child.proceed(stop)
    if (this.state !== 'new') return
    this.state = 'running'
    this.done = this.child.call('default', ...this.args).then(
      (value) => this.end({ type: 'returned', value }),
      (error) => this.end(this.child.killed ? { type: 'killed' } : { type: 'threw', error }),
    )
  }

  async reached(checkpoint: string): Promise<void> {
    while (!this.goTo(checkpoint)) await this.trial.nextChange()
  }

  async reachedOrBlocked(checkpoint: string): Promise<'reached' | 'blocked'> {
    while (!this.goTo(checkpoint)) {
      await this.trial.standstill([this], this.trial.patience)
      if (this.isMoving || this.state === 'paused') return 'blocked'
    }
    return 'reached'
  }

  async kill(): Promise<void> {
    await this.child.kill()
    await this.done
  }

  pause(): void {
    this.child.pause()
    if (this.state === 'running') this.state = 'paused'
  }

  resume(): void {
    this.child.resume()
    if (this.state === 'paused') this.state = 'running'
    while (this.stops.length > 0) this.step()
  }

  /** From now on nothing holds it up. */
  setFree(): void {
    this.resume()
    if (this.state === 'running') this.state = 'free'
  }

  /** Whether it waits at this checkpoint. If not, lets it past any other. */
  private goTo(name: string): boolean {
    if (this.stops.some((stop) => stop.name === name)) return true
    if (this.outcome) {
      const cause = this.outcome.type === 'threw' ? this.outcome.error : undefined
      const message = `Racer ${this.index} ended without reaching "${name}"${cause ? `: ${cause.message}` : '.'}`
      throw testingError('ERACEEXIT', message, { cause })
    }
    while (this.stops.length > 0) this.step()
    return false
  }

  private end(outcome: Outcome): void {
    this.state = 'ended'
    this.outcome = outcome
    for (const stop of this.stops.splice(0)) this.child.proceed(stop)
    this.trial.changed()
  }
}
