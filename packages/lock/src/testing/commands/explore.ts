import { mkdtempSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { clock, codeOf } from '@x/core'
import { reportOf } from '../racer.js'
import { type Move, play, type Turn } from '../scheduler.js'
import { type Attempt, type ExploreReport, objection, search } from '../search.js'
import { remove } from './files.js'
import { type CommandsOptions, settingsOf } from './options.js'
import { SerialRuns } from './serial.js'
import { isWithin, matters } from './steps.js'
import { mismatch, timeline } from './story.js'
import { buildTracer } from './tracer.js'
import { CommandTrial, type Stage } from './trial.js'

export interface CommandsReport extends ExploreReport {
  /** Every order that could end differently was tried. */
  complete: boolean
  /** The files and outputs that differ between serial runs, and so were compared only in part. */
  varying: string[]
}

/** Without `maxOrders`, no order begins after this time, unless it is among the first and has one interruption. */
const BUDGET = { ms: 15_000, first: 60 }

/** `onOrder` is told how many orders have passed. */
export async function exploreCommands(
  options: CommandsOptions,
  onOrder?: (passed: number) => void,
): Promise<CommandsReport> {
  const settings = settingsOf(options)
  const home = realpathSync.native(mkdtempSync(join(tmpdir(), 'x-race-')))
  const cleanUp = (): void => remove(home)
  process.on('exit', cleanUp)
  try {
    const place = { home, dir: join(home, 'files'), ...buildTracer(home) }
    const stage = { ...settings, ...place, repeats: new Map(), longest: { silent: 0, asleep: 0 } }
    return await exploreOn(stage, options, onOrder)
  } finally {
    process.off('exit', cleanUp)
    cleanUp()
  }
}

async function exploreOn(
  stage: Stage,
  options: CommandsOptions,
  onOrder?: (passed: number) => void,
): Promise<CommandsReport> {
  const [{ dir, launches }, { invariant, maxOrders, replay }, started] = [stage, options, clock()]
  const serial = new SerialRuns(stage)
  await serial.begin()

  async function faultIn(trial: CommandTrial, number: number): Promise<Error | undefined> {
    if (invariant) return objection(invariant, { ...reportOf<string>(trial.programs, number), dir })
    const verdict = await serial.judge(trial)
    return verdict && mismatch(verdict)
  }
  const isJudged = (path: string): boolean =>
    Boolean(invariant) || [...serial.oracle.lasting].some((name) => isWithin(join(dir, name), path))

  const attempt = (plan: Move[], turns: Turn[], number: number): Promise<Attempt> =>
    CommandTrial.run(stage, async (trial) => {
      onOrder?.(number)
      for (const index of launches.keys()) trial.start(index)
      const cause = await play(trial, plan, turns).then(
        () => faultIn(trial, number),
        (error) => (codeOf(error) === 'ERACETIMEOUT' ? error : Promise.reject(error)),
      )
      return {
        failure: cause && { cause, timeline: timeline(trial, dir) },
        presumed: trial.presumed,
        matters: (at, move) => matters(trial.steps, turns, at, move, isJudged),
      }
    })
  const affords = (tried: number, depth: number): boolean =>
    maxOrders !== undefined || clock() - started < BUDGET.ms || (depth <= 1 && tried < BUDGET.first)

  const { exhausted, strayed, ...report } = await search(options, attempt, affords)
  const complete = exhausted && !strayed && !replay && report.presumed === 0
  return { ...report, complete, varying: [...serial.oracle.varying] }
}
