import type { Child } from './child.js'
import { testingError } from './errors.js'
import type { Checkpoint, LockUse } from './messages.js'
import type { RaceReport, Racer } from './race-types.js'
import type { Changes } from './waiting.js'
import { Worker } from './worker.js'

export type Outcome = { value: unknown } | { error: Error } | 'killed'

export const outcomeOf = (child: Child, result: Promise<unknown>): Promise<Outcome> =>
  result.then(
    (value) => ({ value }),
    (error) => (child.killed ? 'killed' : { error }),
  )

export function reportOf<Value>(runs: { outcome: Outcome | undefined }[], trial: number): RaceReport<Value> {
  const report: RaceReport<Value> = { results: [], errors: [], killed: [] }
  for (const [index, { outcome }] of runs.entries()) {
    if (typeof outcome !== 'object') report.killed.push({ index, trial })
    else if ('error' in outcome) report.errors.push({ index, trial, error: outcome.error })
    else report.results.push({ index, trial, value: outcome.value as Value })
  }
  return report
}

/** One child's run in one trial. */
export class RunningRacer implements Racer {
  readonly pid: number
  readonly worker: Worker | undefined
  readonly stops: Checkpoint[]
  done: Promise<void> = Promise.resolve()
  /** `free` is `running` past every checkpoint. */
  state: 'new' | 'running' | 'paused' | 'free' = 'new'
  outcome: Outcome | undefined

  constructor(
    readonly index: number,
    private readonly child: Child,
    private readonly start: () => Promise<unknown>,
    private readonly trial: { changes: Changes; standstill(racers: RunningRacer[]): Promise<void> },
  ) {
    this.pid = child.pid
    this.worker = child instanceof Worker ? child : undefined
    this.stops = this.worker?.stops ?? []
    if (this.worker) this.worker.onChange = () => this.changed()
  }

  /** Only the test can make it go on. */
  get isHeld(): boolean {
    return !this.outcome && (this.state === 'new' || this.state === 'paused' || this.stops.length > 0)
  }

  get isMoving(): boolean {
    return !this.outcome && !this.isHeld
  }

  /** The locks that it holds, or waits for. A paused racer was stopped with no chance to report them. */
  uses(state: LockUse['state']): LockUse[] {
    if (this.state === 'paused' && this.stops.length === 0) return []
    return this.worker?.locks.filter((use) => use.state === state) ?? []
  }

  /** Starts it, or lets it past its oldest checkpoint. */
  step(): void {
    this.worker?.proceed()
    if (this.state !== 'new') return
    this.state = 'running'
    this.done = outcomeOf(this.child, this.start()).then((outcome) => {
      this.outcome = outcome
      this.changed()
    })
  }

  async reached(checkpoint: string): Promise<void> {
    while (!this.goTo(checkpoint)) await this.trial.changes.next()
  }

  async reachedOrBlocked(checkpoint: string): Promise<'reached' | 'blocked'> {
    while (!this.goTo(checkpoint)) {
      await this.trial.standstill([this])
      if (this.isMoving || this.state === 'paused') return 'blocked'
    }
    return 'reached'
  }

  kill(): Promise<void> {
    return this.child.kill().then(() => this.done)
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

  /** Where it is, as the end of a sentence. */
  describe(): string {
    const { outcome, stops, state } = this
    if (outcome === 'killed') return 'was killed'
    if (outcome) return 'error' in outcome ? `threw: ${outcome.error.message}` : 'ended'
    if (stops[0]) return `waits at "${stops[0].name}"`
    if (state === 'new') return 'has not started'
    if (state === 'paused') return 'is paused'
    const [wait] = this.uses('awaited')
    return wait ? `is blocked on ${wait.key}` : 'is blocked or still running'
  }

  /** Whether it waits at this checkpoint. If not, lets it past any other. */
  private goTo(name: string): boolean {
    if (this.stops.some((stop) => stop.name === name)) return true
    if (this.outcome) {
      const { error: cause } = this.outcome as { error?: Error }
      const message = `Racer ${this.index} ended without reaching "${name}"${cause ? `: ${cause.message}` : '.'}`
      throw testingError('ERACEEXIT', message, { cause })
    }
    while (this.stops.length > 0) this.step()
    return false
  }

  private changed(): void {
    while (this.stops.length > 0 && (this.state === 'free' || this.outcome)) this.step()
    this.trial.changes.notify()
  }
}
