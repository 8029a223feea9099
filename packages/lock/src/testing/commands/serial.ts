// Runs the commands one after another, to learn the right answers and to make sure that we see what they do.
import { basename, join } from 'node:path'
import { platform } from '@x/core'
import { testingError } from '../errors.js'
import { play } from '../scheduler.js'
import { A_DIRECTORY, type Files, nameIn, readSinceRefill, refill, snapshot } from './files.js'
import type { Launch } from './options.js'
import { Oracle, type Verdict } from './oracle.js'
import type { Program } from './program.js'
import { changesFile, isWithin, meet, type Step } from './steps.js'
import { CommandTrial, type Stage } from './trial.js'

/** Before an ending counts as wrong, serial runs get this many chances to show that they vary. */
const RECHECKS = 2
/** A program that is held up this long shows it, even on a clock that counts seconds. */
const SLOW_MS = 1100
const ADVICE = 'Commands run in a copy of "files": point them at it with a relative path, or with {dir}.'

function permutations(items: number[]): number[][] {
  if (items.length === 0) return [[]]
  return items.flatMap((first, at) => permutations(items.toSpliced(at, 1)).map((rest) => [first, ...rest]))
}

export class SerialRuns {
  readonly oracle: Oracle
  private readonly start: Files
  private readonly steps: Step[] = []
  private readonly programs: Program[] = []

  constructor(private readonly stage: Stage) {
    refill(stage.dir, stage.source)
    this.start = snapshot(stage.dir)
    this.oracle = new Oracle(stage.launches.length)
    this.oracle.add([], this.start)
  }

  /** The first runs. Throws where a pass would prove nothing. */
  async begin(): Promise<void> {
    await this.runAll()
    for (const [index, { name }] of this.stage.launches.entries()) {
      const own = this.steps.filter((step) => step.index === index)
      const errors = this.runsOf(index).map(({ outcome }) => (outcome as { error?: Error }).error)
      if (errors.every((error) => error && Reflect.get(error, 'stderr') !== '') && !own.some(changesFile)) {
        const message = `${errors[0]?.message}\n${name} fails in every serial run, and changes nothing. ${ADVICE}`
        throw testingError('ERACEEXIT', message, { cause: errors[0] })
      }
      if (!own.some((step) => !step.error || this.steps.some((other) => meet(step, other))))
        this.unseen(`${name} was not seen to use any file in the directory. ${ADVICE}`)
    }
    if (!this.steps.some(changesFile)) this.unseen(`No command changed anything in the directory. ${ADVICE}`)
  }

  /** What is wrong with the way that a trial ended. */
  async judge(trial: CommandTrial): Promise<Verdict | undefined> {
    const ending = trial.ending()
    const judge = (): Verdict | undefined => this.oracle.judge(ending, trial.victim, trial.blocked)
    for (let checks = 0; checks < RECHECKS && judge(); checks++) await this.runAll()
    const verdict = judge()
    // A number may say how long a program took, and it was we who held it up.
    const mask = (text: string | null): string | undefined => text?.replace(/[\d.]+/g, '0')
    if (!verdict?.differences.every(({ expected, actual }) => mask(expected) === mask(actual))) return verdict
    await this.run(verdict.order, true)
    return judge()
  }

  private async runAll(): Promise<void> {
    for (const order of permutations([...this.stage.launches.keys()])) await this.run(order)
  }

  private run(order: number[], slowly = false): Promise<void> {
    const { dir, lack } = this.stage
    return CommandTrial.run(this.stage, async (trial) => {
      for (const [at, index] of order.entries()) {
        if (slowly) trial.pace = SLOW_MS / Math.min(...this.runsOf(index).map(({ steps }) => steps || 1))
        this.programs.push(trial.start(index))
        await play(trial, [])
        // Only the first finds files that we have not read ourselves. Node reads a package.json unseen.
        const read = at === 0 && lack && platform().hasSignals ? readSinceRefill(dir) : []
        const given = read.filter((name) => this.start.has(name) && basename(name) !== 'package.json')
        const files = snapshot(dir)
        const isChanged = (name: string): boolean =>
          ![this.start.get(name), A_DIRECTORY].includes(files.get(name))
        this.mustHaveSeen(trial, 'changes', [...this.start.keys(), ...files.keys()].filter(isChanged))
        this.mustHaveSeen(trial, 'uses', given)
        this.oracle.add(order.slice(0, at + 1), trial.ending(files))
      }
      if (!slowly) trial.learn()
      this.steps.push(...trial.steps)
      for (const path of trial.steps.flatMap(({ changes }) => changes))
        this.oracle.made.add(nameIn(dir, path))
    })
  }

  private runsOf(index: number): Program[] {
    return this.programs.filter((program) => program.index === index)
  }

  private mustHaveSeen({ steps, programs }: CommandTrial, verb: 'uses' | 'changes', names: string[]): void {
    const seen = steps.flatMap((step) => step[verb])
    const missed = names.find((name) => !seen.some((path) => isWithin(join(this.stage.dir, name), path)))
    const { name } = this.stage.launches[programs.at(-1)?.index ?? 0] as Launch
    if (missed) this.unseen(`${name} ${verb} ${missed} in a way that could not be seen.`)
  }

  private unseen(problem: string): never {
    const { lack } = this.stage
    throw testingError(
      'ERACEUNSEEN',
      problem + (lack ? ` Only Node programs can be seen here: ${lack}.` : ''),
    )
  }
}
