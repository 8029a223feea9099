import { testingError } from './errors.js'
import type { Orders } from './orders.js'
import type { RunningRacer } from './racer.js'
import type { Trial } from './trial.js'

const MOST_MOVES = 1000

/** Takes one trial through one order: a single worker moves, and all come to a standstill before the next does. */
export class Schedule {
  readonly moves: string[] = []
  /** What happened, a line for each event. */
  readonly story: string[] = []
  presumed = false
  /** The longest quiet that a worker ended by itself, in the ms by which patience is measured. */
  slowestStep = 0

  constructor(
    private readonly orders: Orders,
    private readonly options: { kill: boolean; patience: number },
  ) {}

  async run(trial: Trial): Promise<void> {
    const { racers } = trial
    for (let possible = this.possible(racers); possible.length > 0; possible = this.possible(racers)) {
      if (this.moves.length === MOST_MOVES) {
        const message = `The workers passed ${MOST_MOVES} checkpoints in one order. Take the checkpoint out of a loop that waits for another worker.`
        throw testingError('ERACELIMIT', message)
      }
      const move = this.orders.choose(possible)
      this.moves.push(move)
      const mover = racers[Number(move.replace('kill:', ''))] as RunningRacer
      const others = racers.filter((racer) => racer !== mover)
      const before = others.map((racer) => trial.describe(racer))
      if (move.startsWith('kill:')) await mover.kill()
      else mover.step()

      const { presumed, longestQuiet } = await trial.standstill(racers, this.options.patience)
      if (presumed) this.presumed = true
      else this.slowestStep = Math.max(this.slowestStep, longestQuiet)
      for (const racer of [
        mover,
        ...others.filter((other, index) => trial.describe(other) !== before[index]),
      ]) {
        this.story.push(`worker ${racer.index} ${trial.describe(racer)}`)
      }
    }
    this.orders.finish()
  }

  private possible(racers: RunningRacer[]): string[] {
    const mayKill = this.options.kill && !this.moves.some((move) => move.startsWith('kill:'))
    const victims = mayKill ? racers.filter((racer) => racer.stops.length > 0) : []
    const held = racers.filter((racer) => racer.isHeld)
    return [...held.map(({ index }) => `${index}`), ...victims.map(({ index }) => `kill:${index}`)]
  }
}
