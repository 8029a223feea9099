// Tells a racer that is blocked from one that is only slow.
//
// A wait for one of this package's locks is reported by the child, so that case is known. Of any other
// wait we can only see that nothing happens, so it is presumed after enough of the racer's own idle time.
import { timers } from '@x/core'
import type { RaceReport } from './race-types.js'
import type { RunningRacer } from './racer.js'

const TICK_MS = 20
/** Time counts this much slower for a racer that computes, has I/O under way, or gets no processor. */
const BUSY_DISCOUNT = 5

const nextTurn = (): Promise<void> => new Promise((resolve) => timers().setImmediate(resolve))

export interface Standstill {
  /** Some racer was taken for blocked only because it stayed quiet. */
  presumed: boolean
  /** The longest that nothing happened, in the ms by which patience is measured. */
  longestQuiet: number
}

/** The racers of one trial. */
export class Trial {
  readonly racers: RunningRacer[] = []
  private readonly watchers = new Set<() => void>()

  constructor(readonly patience: number) {}

  changed(): void {
    for (const watcher of this.watchers) watcher()
  }

  /** Gives false if there was none within `ms`. */
  nextChange(ms?: number): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (changed: boolean): void => {
        timers().clearTimeout(timer)
        this.watchers.delete(watcher)
        resolve(changed)
      }
      const watcher = (): void => finish(true)
      const timer = ms === undefined ? undefined : timers().setTimeout(() => finish(false), ms)
      this.watchers.add(watcher)
    })
  }

  /** Waits until each of `racers` is held, has ended, or cannot go on until a held racer does. */
  async standstill(racers: RunningRacer[], patience: number): Promise<Standstill> {
    const moving = (): RunningRacer[] => racers.filter((racer) => racer.isMoving && !this.blocker(racer))
    let quiet = 0
    let longestQuiet = 0
    let positions = this.positions()
    // With no racer held, the test is in nobody's way.
    while (quiet < patience || !this.racers.some((racer) => racer.isHeld)) {
      if (moving().length === 0) {
        // Each child has its own pipe, so a report that one has stopped waiting may still be unread.
        await nextTurn().then(nextTurn)
        if (moving().length === 0) return { presumed: false, longestQuiet }
      }
      for (const racer of moving()) {
        racer.idle = false
        racer.child.ping()
      }
      const changed = await this.nextChange(TICK_MS)
      if (positions !== this.positions()) [quiet, positions] = [0, this.positions()]
      else if (!changed) quiet += moving().every((racer) => racer.idle) ? TICK_MS : TICK_MS / BUSY_DISCOUNT
      longestQuiet = Math.max(longestQuiet, quiet)
    }
    return { presumed: true, longestQuiet }
  }

  /** A racer that keeps `racer` from a lock, and cannot release it unless the test acts. */
  blocker(racer: RunningRacer, visited: RunningRacer[] = []): RunningRacer | undefined {
    const waits = racer.child.locks.filter((use) => use.state === 'awaited')
    const path = [...visited, racer]
    const isStuck = (other: RunningRacer): boolean =>
      !path.includes(other) && (other.isHeld || (other.isMoving && this.blocker(other, path) !== undefined))
    for (const { key, mode, permits = Infinity, since } of waits) {
      const stuck = this.racers.filter(
        (other) => other.child.locks.some((use) => use.key === key) && isStuck(other),
      )
      const holds = stuck.flatMap((other) => other.uses(key, 'held'))
      const ahead = stuck.flatMap((other) => other.uses(key, 'awaited')).filter((use) => use.since < since)
      const excluded = mode === 'exclusive' || [...holds, ...ahead].some((use) => use.mode === 'exclusive')
      const holder = stuck.find((other) => other.uses(key, 'held').length > 0)
      if (holder && (excluded || holds.length >= permits)) return holder
    }
    return undefined
  }

  /** Where a racer is, as the end of a sentence. */
  describe(racer: RunningRacer): string {
    const { outcome, stops, state, child } = racer
    if (outcome?.type === 'threw') return `threw: ${outcome.error.message}`
    if (outcome) return outcome.type === 'killed' ? 'was killed' : 'ended'
    if (stops[0]) return `waits at "${stops[0].name}"`
    if (state === 'new') return 'has not started'
    if (state === 'paused') return 'is paused'
    const key = child.locks.find((use) => use.state === 'awaited')?.key
    return key ? `is blocked on ${key}` : 'is blocked or still running'
  }

  report<Value>(): RaceReport<Value> {
    const report: RaceReport<Value> = { results: [], errors: [], killed: [] }
    for (const { run, outcome } of this.racers) {
      if (outcome?.type === 'returned') report.results.push({ ...run, value: outcome.value as Value })
      else if (outcome?.type === 'threw') report.errors.push({ ...run, error: outcome.error })
      else report.killed.push(run)
    }
    return report
  }

  private positions(): string {
    return this.racers.map(({ state, stops }) => `${state} ${stops.length}`).join()
  }
}
