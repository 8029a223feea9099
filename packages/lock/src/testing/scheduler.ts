// The scheduler, for workers and commands alike. One of them moves, and all come to a standstill before the next does.
//
// An order is a list of moves: "1" lets number 1 run until it stops again, "1x5" does so five times, and "kill:1"
// kills it where it is.
import type { Rule } from '@x/core'

export interface Move {
  index: number
  kill: boolean
}

/** A move that was made, and who could have moved. */
export interface Turn extends Move {
  ready: number[]
  victims: number[]
}

/** The processes of one run, as the scheduler sees them. */
export interface Scene {
  /** Who can move now. Nobody, once all have ended. */
  ready(): Promise<number[]>
  canKill(index: number): boolean
  make(move: Move): Promise<void>
}

export const anOrder: Rule = [
  'an order, such as "0 1 kill:0 1"',
  (value) => typeof value === 'string' && /^\s*((kill:\d+|\d+(x\d{1,6})?)(\s+|$))+$/.test(value),
]

export const parseOrder = (order: string): Move[] =>
  [...order.matchAll(/(kill:)?(\d+)(?:x(\d+))?/g)].flatMap(([, kill, index, times = 1]) =>
    Array<Move>(Number(times)).fill({ index: Number(index), kill: Boolean(kill) }),
  )

/** How many processes an order needs. */
export const processesIn = (order = ''): number =>
  parseOrder(order).reduce((most, { index }) => Math.max(most, index + 1), 1)

const nameOf = ({ index, kill }: Move): string => `${kill ? 'kill:' : ''}${index}`

export const formatOrder = (moves: Move[]): string =>
  ` ${moves.map(nameOf).join(' ')}`
    .replace(/ (\d+)(?: \1\b){2,}/g, (run, index) => ` ${index}x${run.length / (index.length + 1)}`)
    .trim()

/**
 * Plays a scene to its end, and adds each move to `turns`. A planned move that is not possible yet, as after a fix,
 * is kept until it is. Beyond the plan, whoever moved last goes on for as long as it can.
 */
export async function play(scene: Scene, plan: readonly Move[], turns: Turn[] = []): Promise<void> {
  const left = [...plan]
  for (let ready = await scene.ready(); ready.length > 0; ready = await scene.ready()) {
    const victims = ready.filter((index) => scene.canKill(index))
    const planned = left.findIndex(({ index, kill }) => (kill ? victims : ready).includes(index))
    const index = ready.find((each) => each === turns.at(-1)?.index) ?? (ready[0] as number)
    const [move = { index, kill: false }] = planned < 0 ? [] : left.splice(planned, 1)
    turns.push({ index: move.index, kill: move.kill, ready, victims })
    await scene.make(move)
  }
}

/** Whether this move, made at turn `at`, cuts off one that could have gone on. */
export function interrupts(turns: Turn[], at: number, { index, kill }: Move): boolean {
  const last = turns[at - 1]?.index ?? index
  return kill || (last !== index && Boolean(turns[at]?.ready.includes(last)))
}

type Tree = Map<string, Tree>

/** The orders still to try, fewest interruptions first. Each run shows where another could have gone differently. */
export class Orders {
  /** By their number of interruptions. */
  private readonly plans: (() => Move[])[][]
  private readonly known: Tree = new Map()
  private taken: Move[] = []
  /** Some run could not follow its order, as its programs do not repeat themselves. */
  strayed = false

  constructor(
    private readonly kills: boolean,
    first: Move[],
  ) {
    this.plans = [[() => first]]
  }

  /** How many interruptions the next order has; -1 if there is none. */
  get depth(): number {
    return this.plans.findIndex((plans) => plans?.length > 0)
  }

  take(): Move[] {
    this.taken = this.plans[this.depth]?.shift()?.() ?? []
    return this.taken
  }

  /** Adds the orders that part from this run by one move, where that `matters`. An order has one kill at most. */
  branch(turns: Turn[], matters: (at: number, move: Move) => boolean = () => true): void {
    const strayed = formatOrder(turns.slice(0, this.taken.length)) !== formatOrder(this.taken)
    this.strayed ||= strayed
    // Straying counts as an interruption, or each such run would offer all the simplest orders anew.
    let [tree, depth, mayKill] = [this.known, Number(strayed), this.kills]
    for (const [at, turn] of turns.entries()) {
      const made = tree.get(nameOf(turn)) ?? new Map()
      tree.set(nameOf(turn), made)
      const kills = mayKill ? turn.victims.map((index) => ({ index, kill: true })) : []
      for (const move of [...turn.ready.map((index) => ({ index, kill: false })), ...kills]) {
        if (tree.has(nameOf(move)) || !matters(at, move)) continue
        tree.set(nameOf(move), new Map())
        const cost = depth + Number(interrupts(turns, at, move))
        this.plans[cost] ??= []
        this.plans[cost].push(() => [...turns.slice(0, at), move])
      }
      tree = made
      depth += Number(interrupts(turns, at, turn))
      mayKill &&= !turn.kill
    }
  }
}
