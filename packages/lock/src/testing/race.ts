import { aFunction, anInteger, badArgument, check, checkOptions, type Rule } from '@x/core'
import { ownModule } from './child.js'
import { aModule, moduleUrl, PROCESS_RULES } from './options.js'
import { Pool } from './pool.js'
import type { RaceOptions, RaceReport, Run } from './race-types.js'

const aCommand: Rule = [
  'an array of a program and its arguments',
  (value) => Array.isArray(value) && value.length > 0 && value.every((word) => typeof word === 'string'),
]

const RULES: Record<keyof RaceOptions, Rule> = {
  module: aModule,
  command: [
    `${aCommand[0]}, or a function that gives one`,
    (value) => aCommand[1](value) || aFunction[1](value),
  ],
  ...PROCESS_RULES,
  trials: anInteger(1),
  during: aFunction,
  after: aFunction,
}

/**
 * Runs a function or a command in several real processes that start together, and reports how each run
 * ended. A racer's error does not reject; one from a hook does. No process is left behind.
 */
export async function race<Value = unknown>(options: RaceOptions<Value>): Promise<RaceReport<Value>> {
  checkOptions(options, RULES)
  if (!options?.module === !options?.command)
    throw badArgument('Give either option "module" or option "command"')
  const { module, command, trials = 1, processes = 4, during, after } = options
  // Data that cannot be sent is the caller's mistake, not a racer's.
  structuredClone(options.data)
  const url = module ? moduleUrl(module) : ownModule('#testing-command')
  const pool = new Pool(url, { ...options, processes }, command && ((run) => [run, wordsOf(command, run)]))
  const total: RaceReport<Value> = { results: [], errors: [], killed: [] }
  try {
    for (let number = 0; number < trials; number++) {
      await pool.run(number, async (trial) => {
        for (const racer of trial.racers) racer.step()
        await during?.([...trial.racers], number)
        for (const racer of trial.racers) racer.setFree()
        await Promise.all(trial.racers.map((racer) => racer.done))
        const report = trial.report<Value>()
        await after?.(report, number)
        total.results.push(...report.results)
        total.errors.push(...report.errors)
        total.killed.push(...report.killed)
      })
    }
  } finally {
    await pool.close()
  }
  total.errors.push(...pool.lateErrors())
  return total
}

function wordsOf(command: NonNullable<RaceOptions['command']>, run: Run): readonly string[] {
  const words = typeof command === 'function' ? command({ ...run }) : command
  check('The result of option "command"', words, aCommand)
  return words
}
