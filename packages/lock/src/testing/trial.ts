// Tells a racer that is blocked from one that is only slow.
//
// A wait for one of this package's locks is reported by the child, so that case is known. Of any other
// wait we can only see that nothing happens, so it is presumed after enough of the racer's own idle time.
import { testingError } from './errors.js'
import type { LockUse } from './messages.js'
import type { RunningRacer } from './racer.js'
import type { Move, Scene } from './scheduler.js'
import { Changes, readMessages } from './waiting.js'

const TICK_MS = 20
/** Time counts this much slower for a racer that computes, has I/O under way, or gets no processor. */
export const BUSY_DISCOUNT = 5
/** A step is allowed this many times what the slowest took when the processes ran one after another. */
export const MARGIN = 3
const MOST_MOVES = 1000

/** The racers of one trial. */
export class Trial implements Scene {
  readonly racers: RunningRacer[] = []
  readonly changes = new Changes()
  /** What the moves led to, a line for each event. */
  readonly story: string[] = []
  presumed = false
  /** The longest quiet that a racer ended by itself, in the ms by which patience is measured. */
  slowestStep = 0
  private moves = 0

  constructor(private readonly patience: number) {}

  async ready(): Promise<number[]> {
    return this.racers.filter((racer) => racer.isHeld).map(({ index }) => index)
  }

  canKill(index: number): boolean {
    return this.racers[index]?.state !== 'new'
  }

  async make({ index, kill }: Move): Promise<void> {
    if (this.moves++ === MOST_MOVES) {
      const message = `The workers passed ${MOST_MOVES} checkpoints in one order. Take the checkpoint out of a loop that waits for another worker.`
      throw testingError('ERACELIMIT', message)
    }
    const mover = this.racers[index] as RunningRacer
    const before = this.racers.map((racer) => racer.describe())
    await (kill ? mover.kill() : mover.step())
    await this.standstill(this.racers)
    const affected = this.racers.filter((racer, at) => racer !== mover && racer.describe() !== before[at])
    for (const racer of [mover, ...affected]) this.story.push(`worker ${racer.index} ${racer.describe()}`)
  }

  /** Waits until each of `racers` is held, has ended, or cannot go on until a held racer does. */
  async standstill(racers: RunningRacer[]): Promise<void> {
    const moving = (): RunningRacer[] => racers.filter((racer) => racer.isMoving && !this.isKeptOut(racer))
    const positions = (): string =>
      this.racers.map((racer) => `${racer.isMoving} ${racer.stops.length}`).join()
    let [quiet, longest] = [0, 0]
    // With no racer held, the test is in nobody's way.
    while (quiet < this.patience || !this.racers.some((racer) => racer.isHeld)) {
      // Each child has its own pipe, so a report that one has stopped waiting may still be unread.
      if (moving().length === 0) await readMessages()
      if (moving().length === 0) {
        this.slowestStep = Math.max(this.slowestStep, longest)
        return
      }
      for (const { worker } of moving()) worker?.ping()
      const before = positions()
      const changed = await this.changes.next(TICK_MS)
      if (before !== positions()) quiet = 0
      else if (!changed) quiet += TICK_MS / (moving().every(({ worker }) => worker?.idle) ? 1 : BUSY_DISCOUNT)
      longest = Math.max(longest, quiet)
    }
    this.presumed = true
  }

  /** Whether it waits for a lock that will not be released unless the test acts. */
  private isKeptOut(racer: RunningRacer, visited: RunningRacer[] = []): boolean {
    const path = [...visited, racer]
    const isStuck = (other: RunningRacer): boolean =>
      !path.includes(other) && (other.isHeld || (other.isMoving && this.isKeptOut(other, path)))
    return racer.uses('awaited').some(({ key, mode, permits = Infinity, since }) => {
      const stuck = (state: LockUse['state']): LockUse[] =>
        this.racers.flatMap((other) => other.uses(state).filter((use) => use.key === key && isStuck(other)))
      const holds = stuck('held')
      if (holds.length === 0) return false
      if (mode === 'exclusive' || holds.length >= permits) return true
      const ahead = stuck('awaited').filter((use) => use.since < since)
      return [...holds, ...ahead].some((use) => use.mode === 'exclusive')
    })
  }

  /** Says who has not ended, and what to do about it. */
  explainHang(): string {
    const running = this.racers.filter((racer) => !racer.outcome)
    const where = running.map((racer) => `Racer ${racer.index} ${racer.describe()}.`).join(' ')
    const advice = running.some((racer) => this.isKeptOut(racer))
      ? 'To wait for a racer that a lock may keep out, use reachedOrBlocked().'
      : 'Look for a deadlock, or raise "timeout".'
    return `${where || 'It is in a hook, or loading the module.'} ${advice}`
  }
}
