// An order is a list of moves: "1" lets worker 1 run until it stops again, and "kill:1" kills it where it is.

export const ORDER = /^\s*((kill:)?\d+(\s+|$))+$/

/** Chooses the moves of one run after another. */
export interface Orders {
  readonly exhausted: boolean
  choose(possible: string[]): string
  /** The run is over. */
  finish(): void
}

interface Branch {
  visits: number
  exhausted: boolean
  next: Map<string, Branch>
}

const newBranch = (): Branch => ({ visits: 0, exhausted: false, next: new Map() })

/**
 * Every order, as a tree that grows while it is walked. The first order runs the workers one after another.
 * Later ones take the least-tried move, so that very different orders come early.
 */
export class EveryOrder implements Orders {
  private readonly root = newBranch()
  private at = this.root
  private trail: { branch: Branch; choices: Branch[] }[] = []

  get exhausted(): boolean {
    return this.root.exhausted
  }

  choose(possible: string[]): string {
    const { next } = this.at
    for (const move of possible) if (!next.has(move)) next.set(move, newBranch())
    const choices = possible.map((move) => next.get(move) as Branch)
    const costs = choices.map(({ exhausted, visits }) => (exhausted ? Number.MAX_VALUE : visits))
    const best = costs.indexOf(Math.min(...costs))
    this.trail.push({ branch: this.at, choices })
    this.at = choices[best] as Branch
    this.at.visits++
    return possible[best] as string
  }

  /** Goes by the moves that were possible in this run, as workers that do not repeat themselves may offer others. */
  finish(): void {
    this.at.exhausted = true
    for (const { branch, choices } of this.trail.splice(0).reverse()) {
      branch.exhausted ||= choices.every((choice) => choice.exhausted)
    }
    this.at = this.root
  }
}

/** One given order. A move that is not possible yet, as after a fix, is kept until it is. */
export class OneOrder implements Orders {
  exhausted = false
  private readonly moves: string[]

  constructor(order: string) {
    this.moves = order.trim().split(/\s+/)
  }

  choose(possible: string[]): string {
    const index = this.moves.findIndex((move) => possible.includes(move))
    return (index < 0 ? possible[0] : this.moves.splice(index, 1)[0]) as string
  }

  finish(): void {
    this.exhausted = true
  }
}
