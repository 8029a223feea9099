import { aFunction, anInteger, badArgument, check, checkOptions, type Rule } from '@x/core'
import { type Child, ownModule } from './child.js'
import { aModule, anEnvironment, aTimeLimit, moduleUrl } from './options.js'
import type { RaceOptions, RaceReport, Run } from './race-types.js'
import { RunningRacer } from './racer.js'
import { inTime, Troop } from './troop.js'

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
  processes: anInteger(1, 1000),
  trials: anInteger(1),
  data: ['anything', () => true],
  env: anEnvironment,
  timeout: aTimeLimit,
  before: aFunction,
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
  const { trials = 1, timeout = 60_000 } = options
  // Data that cannot be sent is the caller's mistake, not a racer's.
  structuredClone(options.data)
  const field = new Field(options)
  const total: RaceReport<Value> = { results: [], errors: [], killed: [] }
  try {
    for (let trial = 0; trial < trials; trial++) {
      const report = await inTime(timeout, field.runTrial(trial), () => field.timeoutError(trial, timeout))
      total.results.push(...report.results)
      total.errors.push(...report.errors)
      total.killed.push(...report.killed)
    }
  } finally {
    await field.troop.disband()
  }
  // An error that nothing caught can end a process after its run has been reported.
  total.errors.push(...field.lateErrors())
  return total
}

/** The processes of one race. They serve in every trial, and one that has ended is replaced. */
class Field<Value> {
  readonly troop = new Troop()
  private readonly children: Child[] = []
  private readonly lastRuns = new Map<Child, Run>()
  private racers: RunningRacer[] = []

  constructor(private readonly options: RaceOptions<Value>) {}

  async runTrial(trial: number): Promise<RaceReport<Value>> {
    const { before, during, after } = this.options
    this.racers = []
    await this.lineUp()
    await before?.(trial)
    const starts = this.children.map((child, index) => ({ child, run: { index, trial } }))
    const args = starts.map(({ run }) => this.argumentsFor(run))
    const racers = starts.map(({ child, run }) => new RunningRacer(child, run, args[run.index] ?? []))
    for (const { child, run } of starts) this.lastRuns.set(child, run)
    this.racers = racers
    await during?.([...racers], trial)
    for (const racer of racers) racer.setFree()
    await Promise.all(racers.map((racer) => racer.done))

    const report: RaceReport<Value> = { results: [], errors: [], killed: [] }
    for (const { run, outcome } of racers) {
      if (outcome === 'killed') report.killed.push(run)
      else if (outcome && 'error' in outcome) report.errors.push({ ...run, error: outcome.error })
      else report.results.push({ ...run, value: outcome?.value as Value })
    }
    await after?.(report, trial)
    return report
  }

  lateErrors(): RaceReport['errors'] {
    return [...this.lastRuns].flatMap(([{ crash }, run]) => (crash ? [{ ...run, error: crash }] : []))
  }

  timeoutError(trial: number, timeout: number): Error {
    const running = this.racers.filter((racer) => !racer.outcome).map((racer) => racer.index)
    const where =
      running.length > 0
        ? `Still running: racer ${running.join(', ')}`
        : 'It is in a hook, or loading the module'
    const message = `Trial ${trial} did not end within ${timeout} ms. ${where}. Look for a deadlock, or raise "timeout".`
    return Object.assign(new Error(message), { code: 'ERACETIMEOUT' })
  }

  /** The barrier: every process has loaded the module, and waits for its call. */
  private async lineUp(): Promise<void> {
    const { module, processes = 4, env } = this.options
    const url = module ? moduleUrl(module) : ownModule('#testing-command')
    for (let index = 0; index < processes; index++) {
      const child = this.children[index]
      if (!child?.alive || child.killed)
        this.children[index] = this.troop.start(url, { env, needs: 'default' })
    }
    await Promise.all(this.children.map((child) => child.ready))
  }

  private argumentsFor(run: Run): unknown[] {
    const { command, data } = this.options
    if (!command) return [{ ...run, data }]
    const words = typeof command === 'function' ? command({ ...run }) : command
    check('The result of option "command"', words, aCommand)
    return [run, words]
  }
}
