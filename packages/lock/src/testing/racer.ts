import type { Child } from './child.js'
import type { Racer, Run } from './race-types.js'

export type Outcome = { value: unknown } | { error: Error } | 'killed'

/** One child's run in one trial, which starts as this is made. */
export class RunningRacer implements Racer {
  readonly index: number
  readonly pid: number
  readonly done: Promise<void>
  outcome: Outcome | undefined
  /** The checkpoints at which it waits, oldest first. */
  private readonly stops: string[] = []
  private readonly watchers = new Set<() => void>()
  private free = false

  constructor(
    private readonly child: Child,
    readonly run: Run,
    args: unknown[],
  ) {
    this.index = run.index
    this.pid = child.pid
    child.onCheckpoint = (name) => {
      if (this.free) return child.proceed()
      this.stops.push(name)
      this.notify()
    }
    this.done = child.call('default', ...args).then(
      (value) => this.end({ value }),
      (error) => this.end(child.killed ? 'killed' : { error }),
    )
  }

  async reached(checkpoint: string): Promise<void> {
    while (!this.stops.includes(checkpoint)) {
      if (this.outcome) {
        const cause =
          typeof this.outcome === 'object' && 'error' in this.outcome ? this.outcome.error : undefined
        const message = `Racer ${this.index} ended without reaching "${checkpoint}"${cause ? `: ${cause.message}` : '.'}`
        throw Object.assign(new Error(message, { cause }), { code: 'ERACEEXIT' })
      }
      this.passStops()
      await new Promise<void>((resolve) => this.watchers.add(resolve))
    }
  }

  async kill(): Promise<void> {
    await this.child.kill()
    await this.done
  }

  pause(): void {
    this.child.pause()
  }

  resume(): void {
    this.child.resume()
    this.passStops()
  }

  /** From now on nothing holds it up. */
  setFree(): void {
    this.free = true
    this.resume()
  }

  private passStops(): void {
    for (const _ of this.stops.splice(0)) this.child.proceed()
  }

  private end(outcome: Outcome): void {
    this.outcome = outcome
    this.notify()
  }

  private notify(): void {
    for (const watcher of this.watchers) watcher()
    this.watchers.clear()
  }
}
