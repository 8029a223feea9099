// Runs one order after another, until one fails.
import { aBoolean, aFunction, anInteger, type Rule } from '@x/core'
import { testingError } from './errors.js'
import { anOrder, formatOrder, type Move, Orders, parseOrder, type Turn } from './scheduler.js'

export interface SearchOptions {
  /** Also tries orders in which one process is killed, at each of its stops in turn. */
  kill?: boolean | undefined
  /** Runs only this order, as a failure gave it. */
  replay?: string | undefined
  /** The most orders to try: 1,000 by default. */
  maxOrders?: number | undefined
}

export const SEARCH_RULES: Record<keyof SearchOptions | 'invariant', Rule> = {
  invariant: aFunction,
  kill: aBoolean,
  replay: anOrder,
  maxOrders: anInteger(1),
}

export interface ExploreReport {
  /** How many orders were run. Each passed. */
  orders: number
  /** In how many of them a process was taken for blocked only because it stayed quiet. */
  presumed: number
}

/** What came of one order. */
export interface Attempt {
  /** `more` is what a replay needs besides the order. */
  failure?: { cause: Error; timeline: string[]; more?: string } | undefined
  presumed: boolean
  matters?(at: number, move: Move): boolean
}

/** `affords` is asked before each order, with its number of interruptions. */
export async function search(
  { replay, kill = false, maxOrders = 1000 }: SearchOptions,
  attempt: (plan: Move[], turns: Turn[], number: number) => Promise<Attempt>,
  affords: (tried: number, depth: number) => boolean = () => true,
): Promise<ExploreReport & { exhausted: boolean; strayed: boolean }> {
  const orders = new Orders(kill, replay ? parseOrder(replay) : [])
  let [tried, presumed] = [0, 0]
  for (; orders.depth >= 0 && tried < maxOrders && affords(tried, orders.depth); tried++) {
    const turns: Turn[] = []
    const { failure, matters, ...rest } = await attempt(orders.take(), turns, tried)
    if (failure) {
      const { cause, timeline, more = '' } = failure
      const order = formatOrder(turns)
      const story = ['This order fails:', ...timeline.map((line) => `  ${line}`), cause.message].join('\n')
      const message = `${story.trimEnd()}\nTo run it again, add { replay: '${order}'${more} }.`
      throw testingError('ERACEORDER', message, { order, timeline, cause })
    }
    if (rest.presumed) presumed++
    if (!replay) orders.branch(turns, matters)
  }
  return { orders: tried, presumed, exhausted: orders.depth < 0, strayed: orders.strayed }
}

/** Gives the invariant's objection, if it has one. */
export async function objection<R>(invariant: (report: R) => unknown, report: R): Promise<Error | undefined> {
  try {
    return (await invariant(report)) === false ? new Error('The invariant gave false.') : undefined
  } catch (error) {
    return (error as Error | undefined)?.message ? (error as Error) : new Error(String(error))
  }
}
