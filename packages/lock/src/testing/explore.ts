import { aBoolean, aFunction, anInteger, check, checkOptions, codeOf, type Rule } from '@x/core'
import { testingError } from './errors.js'
import { aModule, moduleUrl, PROCESS_RULES } from './options.js'
import { EveryOrder, OneOrder, ORDER, type Orders } from './orders.js'
import { Pool } from './pool.js'
import type { ProcessOptions, RaceReport } from './race-types.js'
import { Schedule } from './schedule.js'

export interface ExploreOptions<Value = unknown> extends ProcessOptions {
  /** A module whose default export each worker calls, once in each order, with a `RaceContext`. */
  module: string | URL
  /** Runs after each order. It fails the order by throwing, or by giving `false`. */
  invariant: (report: RaceReport<Value>) => unknown
  /** Also tries each order with one worker killed, at each of its checkpoints in turn. */
  kill?: boolean | undefined
  /** Runs only this order, as a failure gave it. */
  replay?: string | undefined
  /** Starts new processes for each order, for workers that keep state in memory. */
  fresh?: boolean | undefined
  /** With more orders than this, 1,000 by default, `explore` rejects with `ERACELIMIT`. */
  maxOrders?: number | undefined
}

export interface ExploreReport {
  /** How many orders were run. The invariant held after each. */
  orders: number
  /** In how many of them a worker was taken for blocked only because it stayed quiet. */
  presumed: number
}

const RULES: Record<keyof ExploreOptions, Rule> = {
  module: aModule,
  invariant: aFunction,
  ...PROCESS_RULES,
  kill: aBoolean,
  replay: ['an order, such as "0 1 kill:0 1"', (value) => typeof value === 'string' && ORDER.test(value)],
  fresh: aBoolean,
  maxOrders: anInteger(1),
}

/** The first order shows how long the workers take by themselves, so it must not be cut short. */
const FIRST_PATIENCE = 10
/** Later orders allow a step this many times what the slowest took in the first. */
const MARGIN = 3

/**
 * Runs workers through every order of their checkpoints. Rejects with `ERACEORDER` at the first order in
 * which a worker throws, the workers hang, or the invariant fails. No process is left behind.
 */
export async function explore<Value = unknown>(options: ExploreOptions<Value>): Promise<ExploreReport> {
  checkOptions(options, RULES)
  check('Option "module"', options?.module, aModule)
  check('Option "invariant"', options.invariant, aFunction)
  structuredClone(options.data)
  const { replay, processes = 2, maxOrders = 1000, patience: given = 1000 } = options
  const workers = replay?.match(/\d+/g)?.map(Number) ?? []
  check(
    'Option "processes", for this replay,',
    processes,
    anInteger(workers.reduce((a, b) => Math.max(a, b), 0) + 1),
  )
  const orders: Orders = replay ? new OneOrder(replay) : new EveryOrder()
  const kill = replay ? replay.includes('kill') : (options.kill ?? false)
  const pool = new Pool(moduleUrl(options.module), { ...options, processes })
  const report: ExploreReport = { orders: 0, presumed: 0 }
  let patience = given
  try {
    for (; !orders.exhausted; report.orders++) {
      if (report.orders === maxOrders) throw tooMany(maxOrders)
      const measuring = report.orders === 0 && !replay
      const schedule = new Schedule(orders, { kill, patience: measuring ? FIRST_PATIENCE * given : patience })
      const cause = await faultIn(pool, report.orders, schedule, options)
      if (cause) throw orderError(cause, schedule, patience > 1.5 * given ? patience : undefined)
      if (measuring) patience += MARGIN * schedule.slowestStep
      if (schedule.presumed) report.presumed++
      if (options.fresh || pool.holdsLocks) await pool.empty()
    }
  } finally {
    await pool.close()
  }
  const [late] = pool.lateErrors()
  if (late) throw late.error
  return report
}

/** Runs one order, and gives what was wrong with it. */
async function faultIn<Value>(
  pool: Pool,
  number: number,
  schedule: Schedule,
  { invariant }: ExploreOptions<Value>,
): Promise<Error | undefined> {
  const judge = async (report: RaceReport<Value>): Promise<Error | undefined> => {
    try {
      if (report.errors[0]) return report.errors[0].error
      return (await invariant(report)) === false ? new Error('The invariant gave false.') : undefined
    } catch (error) {
      return (error as Error | undefined)?.message ? (error as Error) : new Error(String(error))
    }
  }
  try {
    return await pool.run(number, async (trial) => {
      await schedule.run(trial)
      return judge(trial.report())
    })
  } catch (error) {
    if (codeOf(error) === 'ERACETIMEOUT' && schedule.moves.length > 0) return error as Error
    throw error
  }
}

function orderError(cause: Error, { moves, story }: Schedule, patience: number | undefined): Error {
  const order = moves.join(' ')
  const again = `{ replay: '${order}'${patience ? `, patience: ${patience}` : ''} }`
  const lines = ['This order fails:', ...story.map((line) => `  ${line}`), cause.message]
  const message = `${lines.join('\n').trimEnd()}\nTo run it again, add ${again}.`
  return testingError('ERACEORDER', message, { order, cause })
}

function tooMany(most: number): Error {
  const message = `The first ${most} orders passed, but there are more. Use fewer checkpoints or processes, or raise "maxOrders".`
  return testingError('ERACELIMIT', message)
}
