import { aBoolean, aFunction, anInteger, check, checkOptions, codeOf, type Rule } from '@x/core'
import { type CommandsReport, exploreCommands } from './commands/explore.js'
import type { CommandsOptions } from './commands/options.js'
import { testingError } from './errors.js'
import { aModule, PROCESS_RULES } from './options.js'
import { Pool } from './pool.js'
import type { ProcessOptions, RaceReport } from './race-types.js'
import { reportOf } from './racer.js'
import { type Move, play, processesIn, type Turn } from './scheduler.js'
import {
  type Attempt,
  type ExploreReport,
  objection,
  SEARCH_RULES,
  type SearchOptions,
  search,
} from './search.js'
import { MARGIN, Trial } from './trial.js'

export interface ExploreOptions<Value = unknown> extends ProcessOptions, SearchOptions {
  /** A module whose default export each worker calls, once in each order, with a `RaceContext`. */
  module: string | URL
  /** Runs after each order. It fails the order by throwing, or by giving `false`. */
  invariant: (report: RaceReport<Value>) => unknown
  /** Starts new processes for each order, for workers that keep state in memory. */
  fresh?: boolean | undefined
}

const RULES: Record<keyof ExploreOptions, Rule> = {
  module: aModule,
  ...SEARCH_RULES,
  ...PROCESS_RULES,
  fresh: aBoolean,
}

/** The first order shows how long the workers take by themselves, so it must not be cut short. */
const FIRST_PATIENCE = 10

/**
 * Runs unchanged programs through the orders of their file operations, in a copy of `files`. Rejects with
 * `ERACEORDER` at the first order that does not end as some serial run does. No process is left behind.
 */
export function explore(options: CommandsOptions): Promise<CommandsReport>
/**
 * Runs workers through every order of their checkpoints. Rejects with `ERACEORDER` at the first order in
 * which a worker throws, the workers hang, or the invariant fails. No process is left behind.
 */
export function explore<Value = unknown>(options: ExploreOptions<Value>): Promise<ExploreReport>
export function explore(options: ExploreOptions | CommandsOptions): Promise<ExploreReport> {
  if ((options as CommandsOptions)?.commands !== undefined) return exploreCommands(options as CommandsOptions)
  return exploreWorkers(options as ExploreOptions)
}

async function exploreWorkers(options: ExploreOptions): Promise<ExploreReport> {
  checkOptions(options, RULES)
  check('Option "module"', options?.module, [`${aModule[0]}, unless "commands" is given`, aModule[1]])
  check('Option "invariant"', options.invariant, aFunction)
  const { replay, processes = 2, patience: given = 1000 } = options
  check('Option "processes", for this replay,', processes, anInteger(processesIn(replay)))
  const pool = new Pool(options.module, { ...options, processes })
  let patience = given

  async function attempt(plan: Move[], turns: Turn[], number: number): Promise<Attempt> {
    const measuring = number === 0 && !replay
    const trial = new Trial(measuring ? FIRST_PATIENCE * given : patience)
    const cause = await pool
      .run(number, trial, async () => {
        await play(trial, plan, turns)
        const report = reportOf(trial.racers, number)
        return report.errors[0]?.error ?? objection(options.invariant, report)
      })
      .catch((error) =>
        codeOf(error) === 'ERACETIMEOUT' && turns.length > 0 ? error : Promise.reject(error),
      )
    const more = patience > 1.5 * given ? `, patience: ${patience}` : ''
    if (measuring) patience += MARGIN * trial.slowestStep
    if (options.fresh || pool.holdsLocks) await pool.empty()
    return { failure: cause && { cause, timeline: trial.story, more }, presumed: trial.presumed }
  }

  const { exhausted, orders, presumed } = await search(options, attempt).finally(() => pool.close())
  for (const { error } of pool.lateErrors()) throw error
  if (exhausted) return { orders, presumed }
  const advice = 'Use fewer checkpoints or processes, or raise "maxOrders".'
  throw testingError('ERACELIMIT', `The first ${orders} orders passed, but there are more. ${advice}`)
}
