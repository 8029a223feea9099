// What the caller of a terminal gives and gets, and the checks on the former.
import type { Writable } from 'node:stream'
import { checkExclude, checkMatch, checkObject, checkOptions, invalid } from '../options.js'
import { checkText, isBytes, type Text } from '../text.js'

export type Environment = Readonly<Record<string, string | undefined>>

/** Gives the program and arguments to start in place of a shell's own. `dir` holds the terminal's state. */
export type Launch = (argv: string[], terminal: { dir: string }) => readonly string[]

export interface OpenOptions {
  /** bash, zsh, sh, dash or ash, or a path to one. Default: that of the terminal in `dir`, else `$SHELL`, else bash. */
  shell?: string | undefined
  /** Where the state is kept, and stays after `close`. Default: a directory that ends with the terminal or its host. */
  dir?: string | undefined
  /** Where a new terminal starts. Default: the host's directory, or where the start-up files go from there. */
  cwd?: string | undefined
  /** Variables to keep in memory only: names, or patterns with `*` and `?`. Default: `secretPatterns`. */
  exclude?: readonly string[] | undefined
  /** Changes to the host's environment, which win over the start-up files. An `undefined` value removes a variable. */
  env?: Environment | undefined
  /** Whether to read the user's start-up files. Default: true. */
  rc?: boolean | undefined
  /** Wraps each shell, as in a sandbox. The wrapper must pass on the descriptors that it inherits. */
  launch?: Launch | undefined
  /** Milliseconds that the start-up files may take. Default: 10,000. */
  startupTimeout?: number | undefined
  /** The bytes of each of a command's streams to keep. Default: 4 MiB. */
  maxOutput?: number | undefined
  /** Told of what could not be taken from the user's shell. Default: `process.emitWarning`. */
  onWarning?: ((message: string) => void) | undefined
}

export type Encoding = 'utf8' | null
type Output<As extends Encoding> = As extends null ? Buffer : string

export interface RunOptions<As extends Encoding = 'utf8'> {
  /** The directory for this command only. A relative one starts from the terminal's. */
  cwd?: Text | undefined
  /** Variables for this command only. */
  env?: Readonly<Record<string, Text | undefined>> | undefined
  /** All of the standard input. Default: none for `run`, and what is written to `stdin` for `start`. */
  input?: Text | undefined
  /** Sends standard error to `stdout` too, in the order of writing. */
  merge?: boolean | undefined
  /** `null` gives output as bytes. */
  encoding?: As | undefined
  /** Whether what the command changes carries on. Default: true. */
  save?: boolean | undefined
  /** Milliseconds after which the command and all that it started are ended. Default: none. */
  timeout?: number | undefined
  /** Ends them too. */
  signal?: AbortSignal | undefined
  /** Gets all of the output as it comes, whatever `maxOutput` is. If it throws, the command is ended and `run` rejects. */
  onOutput?: ((output: Output<As>, stream: 'stdout' | 'stderr') => void) | undefined
  /** The bytes of each stream to keep: its start and its end. Default: the terminal's. */
  maxOutput?: number | undefined
}

export interface RunResult<As extends Encoding = 'utf8'> {
  stdout: Output<As>
  stderr: Output<As>
  /** `null` if a signal ended the command, as it does after a timeout or an abort. Such a command saves nothing. */
  exitCode: number | null
  signal: NodeJS.Signals | null
  /** Where the command ended; or, if it could not tell, where the terminal was last known to be. */
  cwd: string
  timedOut: boolean
  /** Whether the middle of a stream was left out. */
  truncated: boolean
}

export interface RunningCommand<As extends Encoding = 'utf8'> {
  /** The shell, or its wrapper, which leads a process group. `undefined` if it could not start; `done` says why. */
  readonly pid: number | undefined
  readonly stdin: Writable
  readonly done: Promise<RunResult<As>>
  /** Ends the command as a timeout does, or else only sends `signal` to its process group. */
  kill(this: void, signal?: NodeJS.Signals): void
}

const expected = { number: 'a number that is 0 or more', function: 'a function', boolean: 'true or false' }

function check(kind: keyof typeof expected, values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values)) {
    const isRight = typeof value === kind && (kind !== 'number' || Number(value) >= 0)
    if (value !== undefined && !isRight) throw invalid(name, expected[kind], value)
  }
}

export function checkOpen(options: OpenOptions): void {
  checkOptions(options, 'shell dir cwd exclude env rc launch startupTimeout maxOutput onWarning'.split(' '))
  const { dir, cwd, env = {}, rc, launch, startupTimeout, maxOutput, onWarning } = options
  check('number', { startupTimeout, maxOutput })
  check('function', { launch, onWarning })
  check('boolean', { rc })
  for (const [name, path] of Object.entries({ dir, cwd }))
    if (path !== undefined) checkMatch(name, path, /^[^\0]+$/, 'a path')
  checkExclude(options.exclude)
  checkObject('env', env)
  for (const [name, value] of Object.entries(env)) checkText(`env.${name}`, String(value))
}

export function checkRun<As extends Encoding>(options: RunOptions<As>): void {
  checkOptions(options, 'cwd env input merge encoding save timeout signal onOutput maxOutput'.split(' '))
  const { input = '', merge, encoding, save, timeout, maxOutput, onOutput, signal } = options
  check('number', { timeout, maxOutput })
  check('function', { onOutput })
  check('boolean', { merge, save })
  if (typeof input !== 'string' && !isBytes(input)) throw invalid('input', 'a string or a Uint8Array', input)
  if ((encoding ?? 'utf8') !== 'utf8') throw invalid('encoding', '"utf8" or null', encoding)
  if (signal !== undefined && typeof signal?.addEventListener !== 'function')
    throw invalid('signal', 'an AbortSignal', signal)
  if (signal?.aborted) throw signal.reason
}
