/** One process's run in one trial. Both count from 0. */
export interface Run {
  index: number
  trial: number
}

/** What a racing module's default export is called with. */
export interface RaceContext<Data = unknown> extends Run {
  data: Data
  /** Waits here until `during` resumes this racer, or ends. */
  checkpoint(name: string): Promise<void>
}

/** One running process, for `during`. Signals also reach whatever it has started. */
export interface Racer {
  readonly index: number
  readonly pid: number
  /** Resolves once its run has ended, in any way. */
  readonly done: Promise<void>
  /** Resolves once it waits at this checkpoint, letting it past any other. Rejects if it ends first. */
  reached(checkpoint: string): Promise<void>
  /** SIGKILL. Resolves once it is gone; the next trial gets a new process. */
  kill(): Promise<void>
  /** SIGSTOP. Not on Windows. */
  pause(): void
  /** Lets it go on, from a pause and from a checkpoint. */
  resume(): void
}

/** Every run is in one of these lists, ordered by trial and index. */
export interface RaceReport<Value = unknown> {
  /** What the function returned, or the command's standard output. */
  results: (Run & { value: Value })[]
  /** What the function threw, or `ERACEEXIT` for a process or a command that ended badly. */
  errors: (Run & { error: Error & { code?: string } })[]
  killed: Run[]
}

export interface RaceOptions<Value = unknown> {
  /** A module whose default export each process calls, once in each trial, with a `RaceContext`. */
  module?: string | URL
  /** In place of `module`: a program and its arguments, which are run without a shell. */
  command?: readonly string[] | ((run: Run) => readonly string[])
  /** 4 by default. */
  processes?: number
  /** How many times they start together. 1 by default. */
  trials?: number
  /** Passed to the module's function, as a structured clone. */
  data?: unknown
  /** Added to each process's environment. */
  env?: Record<string, string | undefined>
  /** The longest that one trial may take, in ms: 60,000 by default. Then the race rejects with `ERACETIMEOUT`. */
  timeout?: number
  /** Runs before each trial, while every process waits at the start. */
  before?: (trial: number) => unknown
  /** Runs as each trial starts. When it ends, every racer is resumed. */
  during?: (racers: Racer[], trial: number) => unknown
  /** Runs after each trial, with that trial's report. */
  after?: (report: RaceReport<Value>, trial: number) => unknown
}
