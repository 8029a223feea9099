import { statSync } from 'node:fs'
import { absolute } from '@x/core'
import { Command } from './child.js'
import { testingError } from './errors.js'
import { moduleUrl } from './options.js'
import type { ProcessOptions, RaceReport, Run } from './race-types.js'
import { RunningRacer } from './racer.js'
import type { Trial } from './trial.js'
import { inTime } from './waiting.js'
import { Worker } from './worker.js'

/** The processes of one race or exploration. Workers serve in every trial, and one that has ended is replaced. */
export class Pool {
  private readonly workers: Worker[] = []
  /** Those of the latest trial. */
  private readonly commands: Command[] = []
  private readonly lastRuns = new Map<Worker, Run>()
  private closed = false

  constructor(
    /** A module, or what gives the words of each command. */
    private readonly source: string | URL | ((run: Run) => readonly string[]),
    private readonly options: ProcessOptions & { processes: number },
  ) {
    // These are the caller's mistakes, not a racer's.
    structuredClone(options.data)
    if (options.cwd) statSync(absolute(options.cwd))
  }

  /** Lines up the racers, and leaves it to `direct` to start them and see them to their ends. */
  run<T>(number: number, trial: Trial, direct: () => Promise<T>): Promise<T> {
    const { before, processes, timeout = 60_000 } = this.options
    const work = async (): Promise<T> => {
      await this.fill()
      await before?.(number)
      for (let index = 0; index < processes && !this.closed; index++)
        trial.racers.push(this.lineUp({ index, trial: number }, trial))
      return direct()
    }
    const late = `Trial ${number} did not end within ${timeout} ms.`
    return inTime(timeout, work(), () => testingError('ERACETIMEOUT', `${late} ${trial.explainHang()}`))
  }

  get holdsLocks(): boolean {
    return this.workers.some((worker) => worker.locks.length > 0)
  }

  /** Ends the workers, so that the next trial has new ones. */
  async empty(): Promise<void> {
    await Promise.all(this.workers.splice(0).map((worker) => worker.close()))
  }

  async close(): Promise<void> {
    this.closed = true
    await Promise.all([this.empty(), ...this.commands.map((command) => command.kill())])
  }

  /** An error that nothing caught can end a worker after its run has been reported. */
  lateErrors(): RaceReport['errors'] {
    return [...this.lastRuns].flatMap(([{ crash }, run]) => (crash ? [{ ...run, error: crash }] : []))
  }

  /** The barrier: every worker has loaded the module, and waits for its call. */
  private async fill(): Promise<void> {
    if (typeof this.source === 'function') return
    for (let index = 0; index < this.options.processes; index++) {
      if (this.workers[index]?.alive && !this.workers[index]?.killed) continue
      this.workers[index] = new Worker(moduleUrl(this.source), this.options, 'default')
    }
    await Promise.all(this.workers.map((worker) => worker.ready))
  }

  private lineUp(run: Run, trial: Trial): RunningRacer {
    const { cwd, env, data } = this.options
    if (typeof this.source === 'function') {
      const options = { cwd: cwd && absolute(cwd), env: { ...process.env, ...env } }
      const command = new Command(this.source(run), options)
      this.commands[run.index] = command
      return new RunningRacer(run.index, command, () => command.result(), trial)
    }
    const worker = this.workers[run.index] as Worker
    this.lastRuns.set(worker, run)
    return new RunningRacer(run.index, worker, () => worker.call('default', { ...run, data }), trial)
  }
}
