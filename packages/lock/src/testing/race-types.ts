/** One process's run in one trial. Both count from 0. */
export interface Run {
  index: number
  trial: number
}

/** What a racing module's default export is called with. */
export interface RaceContext<Data = unknown> extends Run {
  data: Data
  /** Waits here until the test lets this racer go on. */
  checkpoint(name: string): Promise<void>
  /** The same, for code that cannot await. It blocks the thread. */
  checkpointSync(name: string): void
}

/** One running process, for `during`. Signals also reach whatever it has started. */
export interface Racer {
  readonly index: number
  readonly pid: number
  /** Resolves once its run has ended, in any way. */
  readonly done: Promise<void>
  /** Resolves once it waits at this checkpoint, letting it past any other. Rejects if it ends first. */
  reached(checkpoint: string): Promise<void>
  /** As `reached`, but also resolves if it cannot get there until the test lets another racer go on. */
  reachedOrBlocked(checkpoint: string): Promise<'reached' | 'blocked'>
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

export interface Surroundings {
  /** Added to each process's environment. */
  env?: Record<string, string | undefined> | undefined
  /** Each process's working directory. A module is still found from the caller's. */
  cwd?: string | URL | undefined
}

/** What `race` and `explore` have in common. */
export interface ProcessOptions extends Surroundings {
  /** 4 by default for `race`, and 2 for `explore`. */
  processes?: number | undefined
  /** Passed to the module's function, as a structured clone. */
  data?: unknown
  /** The longest that one trial may take, in ms: 60,000 by default. */
  timeout?: number | undefined
  /**
   * A racer that waits for something other than this package's locks counts as blocked after idling for this
   * many ms: 1,000 by default.
   */
  patience?: number | undefined
  /** Runs before each trial, while every process waits at the start. */
  before?: ((trial: number) => unknown) | undefined
}

export interface RaceOptions<Value = unknown> extends ProcessOptions {
  /** A module whose default export each process calls, once in each trial, with a `RaceContext`. */
  module?: string | URL | undefined
  /** In place of `module`: a program and its arguments, which are run without a shell. */
  command?: readonly string[] | ((run: Run) => readonly string[]) | undefined
  /** How many times they start together. 1 by default. */
  trials?: number | undefined
  /** Runs as each trial starts. When it ends, every racer is resumed. */
  during?: ((racers: Racer[], trial: number) => unknown) | undefined
  /** Runs after each trial, with that trial's report. */
  after?: ((report: RaceReport<Value>, trial: number) => unknown) | undefined
}
