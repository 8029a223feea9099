import { absolute } from '@x/core'
import type { Child } from './child.js'
import { Children, inTime } from './children.js'
import { testingError } from './errors.js'
import type { ProcessOptions, RaceReport, Run } from './race-types.js'
import { RunningRacer } from './racer.js'
import { Trial } from './trial.js'

/** The processes of one race or exploration. They serve in every trial, and one that has ended is replaced. */
export class Pool {
  private readonly children = new Children()
  private readonly current: Child[] = []
  private readonly lastRuns = new Map<Child, Run>()

  constructor(
    private readonly module: URL,
    private readonly options: ProcessOptions & { processes: number },
    private readonly argumentsFor = (run: Run): unknown[] => [{ ...run, data: options.data }],
  ) {}

  /** Lines up the racers, and leaves it to `direct` to start them and see them to their ends. */
  run<T>(number: number, direct: (trial: Trial) => Promise<T>): Promise<T> {
    const { before, patience = 1000, timeout = 60_000 } = this.options
    const trial = new Trial(patience)
    const work = async (): Promise<T> => {
      await this.fill()
      await before?.(number)
      for (const [index, child] of this.current.entries()) {
        const run = { index, trial: number }
        trial.racers.push(new RunningRacer(trial, child, run, this.argumentsFor(run)))
        this.lastRuns.set(child, run)
      }
      return direct(trial)
    }
    return inTime(timeout, work(), () =>
      timeoutError(trial, `Trial ${number} did not end within ${timeout} ms.`),
    )
  }

  get holdsLocks(): boolean {
    return this.current.some((child) => child.locks.length > 0)
  }

  /** Ends the processes, so that the next trial has new ones. */
  async empty(): Promise<void> {
    await Promise.all(this.current.splice(0).map((child) => child.close()))
  }

  close(): Promise<void> {
    return this.children.close()
  }

  /** An error that nothing caught can end a process after its run has been reported. */
  lateErrors(): RaceReport['errors'] {
    return [...this.lastRuns].flatMap(([{ crash }, run]) => (crash ? [{ ...run, error: crash }] : []))
  }

  /** The barrier: every process has loaded the module, and waits for its call. */
  private async fill(): Promise<void> {
    const { processes, env, cwd } = this.options
    for (let index = 0; index < processes; index++) {
      const child = this.current[index]
      if (child?.alive && !child.killed) continue
      this.current[index] = this.children.start(this.module, {
        env,
        cwd: cwd && absolute(cwd),
        needs: 'default',
      })
    }
    await Promise.all(this.current.map((child) => child.ready))
  }
}

function timeoutError(trial: Trial, what: string): Error {
  const running = trial.racers.filter((racer) => !racer.outcome)
  const where = running.map((racer) => `Racer ${racer.index} ${trial.describe(racer)}.`).join(' ')
  const advice = running.some((racer) => trial.blocker(racer))
    ? 'To wait for a racer that a lock may keep out, use reachedOrBlocked().'
    : 'Look for a deadlock, or raise "timeout".'
  return testingError(
    'ERACETIMEOUT',
    `${what} ${where || 'It is in a hook, or loading the module.'} ${advice}`,
  )
}
