// What passes between the scheduler and a program's watcher: the tracer, or the hook in a Node process.
//
// The watcher sends lines of JSON. The scheduler answers a step with its id, as a 32-bit integer, to let it be made.

export type Message =
  /** A call that waits to be made. `flags` are those of an open. */
  | [type: 'step', id: number, op: string, flags: number, ...paths: string[]]
  /** It has returned, with 0 or a negative error number. */
  | [type: 'done', id: number, error: number]
  /**
   * Nothing runs. While no step waits, this is repeated, and each stands for `ms` of sleep. The tracer says how many
   * answers it had read by then, since this may cross one.
   */
  | [type: 'idle', ms: number, heard?: number]

/** In place of an id, for the tracer: say when the program is idle; kill it. */
export const [ASK_IDLE, KILL] = [0, -1]

/** The variables that give a program its directory, and the hook the scheduler's socket. */
export const [DIRECTORY, SOCKET] = ['X_RACE_DIR', 'X_RACE_SOCKET']
