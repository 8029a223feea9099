// One run of the commands. Tells a program that is blocked from one that is only slow.
import { clock } from '@x/core'
import { testingError } from '../errors.js'
import type { Move, Scene } from '../scheduler.js'
import { BUSY_DISCOUNT, MARGIN } from '../trial.js'
import { Changes, delay, readMessages } from '../waiting.js'
import { nameIn, refill, snapshot } from './files.js'
import type { Launch, Settings } from './options.js'
import type { Ending } from './oracle.js'
import { type Place, Program } from './program.js'
import { type Call, isPolling, isRetry, keyOf, type Step } from './steps.js'

const TICK_MS = 10
/** Once it has made a step, a program that is known to sleep has this part of the patience. */
const ASLEEP = 1 / 25
/** How long a step waits for its program's other threads to reach theirs. */
const SETTLING_MS = 250

/** What all the runs of one exploration share. */
export interface Stage extends Place, Settings {
  /** Of serial runs, where nobody has another to wait for: how often each step is made, and the longest silences. */
  repeats: Map<string, number>
  longest: Program['longest']
}

const isHeld = ({ waiting }: Program): boolean => waiting.length > 0

export class CommandTrial implements Scene {
  readonly programs: Program[] = []
  /** One for each move. A kill has no paths. */
  readonly steps: Step[] = []
  /** Those that had to wait for another, or to try again. */
  readonly blocked = new Set<number>()
  victim: number | undefined
  presumed = false
  /** The ms for which each step is held up. */
  pace = 0
  private readonly changes = new Changes()
  private readonly started = clock()

  private constructor(private readonly stage: Stage) {}

  /** Gives `work` a trial in a new copy of the files, and ends whatever it leaves running. */
  static run<T>(stage: Stage, work: (trial: CommandTrial) => Promise<T>): Promise<T> {
    refill(stage.dir, stage.source)
    const trial = new CommandTrial(stage)
    return work(trial).finally(() => Promise.all(trial.running.map((program) => program.kill())))
  }

  private get running(): Program[] {
    return this.programs.filter(({ outcome }) => !outcome)
  }

  start(index: number): Program {
    const program = new Program(index, this.stage.launches[index] as Launch, this.stage, this.changes.notify)
    this.programs.push(program)
    return program
  }

  /** Those that poll go on only if nobody else can, and then in turns. */
  async ready(): Promise<number[]> {
    await this.standstill()
    if (this.pace && this.running.length > 0) await delay(this.pace)
    // The last move may have ended another's wait.
    for (const program of this.running) program.lookAgain()
    await this.standstill()
    const polls = (call: Call): boolean => isPolling(call, this.steps, this.stage.repeats.get(keyOf(call)))
    const ready: number[] = []
    for (const program of this.running) {
      if (program.waiting.every(polls)) this.blocked.add(program.index)
      else ready.push(program.index)
      // One that sleeps before its first step lost a race that we did not order.
      const waits = program.waitsForLock || (program.steps > 0 && this.oversleeps(program))
      this.presumed ||= !isHeld(program) && !waits
    }
    if (ready.length > 0) return ready
    const lastTurn = (index: number): number => this.steps.findLastIndex((step) => step.index === index)
    const pollers = this.running.filter(isHeld).map(({ index }) => index)
    return pollers.sort((a, b) => lastTurn(a) - lastTurn(b)).slice(0, 1)
  }

  canKill(): boolean {
    return true
  }

  async make({ index, kill }: Move): Promise<void> {
    const program = this.programs.find((each) => each.index === index) as Program
    if (kill) {
      this.victim = index
      this.steps.push({ index, op: 'killed', paths: [], slept: false, uses: [], changes: [] })
      return program.kill()
    }
    const step = program.step(this.steps)
    if (isRetry(step, this.steps, this.stage.repeats.get(keyOf(step)))) this.blocked.add(index)
    this.steps.push(step)
    if (step.op !== 'map') return
    const problem = `Command ${index} maps ${this.fileOf(step)} into memory, where its writes cannot be seen.`
    throw testingError('ERACEUNSEEN', problem)
  }

  ending(files = snapshot(this.stage.dir)): Ending {
    for (const { index, command } of this.programs) {
      const results = {
        status: `${command.process.signalCode ?? command.process.exitCode}`,
        ...command.output,
      }
      for (const [part, text] of Object.entries(results)) files.set(`<${part} of ${index}>`, text)
    }
    return files
  }

  /** Tells the stage what this serial run showed. */
  learn(): void {
    const { repeats, longest } = this.stage
    const counts = new Map<string, number>()
    for (const key of this.steps.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1)
    for (const [key, count] of counts) repeats.set(key, Math.max(count, repeats.get(key) ?? 0))
    for (const kind of ['silent', 'asleep'] as const)
      longest[kind] = Math.max(longest[kind], ...this.programs.map((program) => program.longest[kind]))
  }

  /** Waits until all have ended, or some are held and the rest cannot go on. */
  private async standstill(): Promise<void> {
    while (this.running.length > 0) {
      if (clock() - this.started > this.stage.timeout) throw this.hang()
      if (this.running.some(isHeld) && !this.running.some((program) => this.isMoving(program))) return
      if (!(await this.changes.next(TICK_MS))) await readMessages()
    }
  }

  private isMoving(program: Program): boolean {
    const { waiting, making, idle, since } = program
    const [silent, { patience, longest }] = [clock() - since, this.stage]
    if (waiting.length > 0) return !idle && silent < SETTLING_MS * (making.length > 0 ? BUSY_DISCOUNT : 1)
    if (program.waitsForLock || this.oversleeps(program)) return false
    return silent < patience * BUSY_DISCOUNT + MARGIN * longest.silent
  }

  private oversleeps({ asleep, steps }: Program): boolean {
    return asleep >= this.stage.patience * (steps > 0 ? ASLEEP : 1) + MARGIN * this.stage.longest.asleep
  }

  private fileOf({ paths }: Step): string {
    return nameIn(this.stage.dir, paths.at(-1) ?? '')
  }

  private hang(): Error {
    const lines = this.running.map(({ index }) => {
      const last = this.steps.findLast((step) => step.index === index)
      const after = last ? `, after "${last.op} ${this.fileOf(last)}"` : ''
      return `Command ${index} did not end within ${this.stage.timeout} ms${after}.`
    })
    return testingError('ERACETIMEOUT', `${lines.join(' ')} If it is only slow, raise "timeout".`)
  }
}
