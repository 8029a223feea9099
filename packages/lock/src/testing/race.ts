import { aFunction, anInteger, badArgument, check, checkOptions, type Rule } from '@x/core'
import { aCommand, aModule, PROCESS_RULES } from './options.js'
import { Pool } from './pool.js'
import type { RaceOptions, RaceReport, Run } from './race-types.js'
import { reportOf } from './racer.js'
import { Trial } from './trial.js'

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
  const { module, command, trials = 1, processes = 4, patience = 1000, during, after } = options
  const wordsOf = (run: Run): readonly string[] => {
    const words = typeof command === 'function' ? command(run) : (command ?? [])
    check('The result of option "command"', words, aCommand)
    return words
  }
  const pool = new Pool(module ?? wordsOf, { ...options, processes })
  const total: RaceReport<Value> = { results: [], errors: [], killed: [] }
  try {
    for (let number = 0; number < trials; number++) {
      const trial = new Trial(patience)
      await pool.run(number, trial, async () => {
        const { racers } = trial
        for (const racer of racers) racer.step()
        await during?.([...racers], number)
        for (const racer of racers) {
          racer.state = 'free'
          racer.resume()
        }
        await Promise.all(racers.map((racer) => racer.done))
        const report = reportOf<Value>(racers, number)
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
