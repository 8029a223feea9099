import { setMaxListeners } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { checkExclude, checkMatch, checkObject, checkOptions, invalid, type Text } from '../options.js'
import { terminalScripts } from '../terminal/index.js'
import { type Context, type RunOptions, type RunResult, runCommand } from './command.js'
import { TerminalError } from './error.js'
import { Jobs } from './jobs.js'
import { Pipes } from './pipes.js'
import { prepare } from './prepare.js'
import { dialectName, type Environment, statusOf } from './shell.js'

export interface OpenOptions {
  /** bash, zsh, sh, dash or ash, or a path to one. Default: that of the terminal in `dir`, else `$SHELL`, else bash. */
  shell?: string | undefined
  /** Where the state is kept, and stays after `close`. Default: a temporary directory that `close` removes. */
  dir?: string | undefined
  /** Where a new terminal starts. Default: the host's directory, or where the start-up files go from there. */
  cwd?: string | undefined
  /** Variables to keep off the disk: names, or patterns with `*` and `?`. Commands get them from `env` alone. */
  exclude?: readonly string[] | undefined
  /** Changes to the host's environment. An `undefined` value removes a variable. */
  env?: Environment | undefined
  /** Milliseconds that the start-up files may take. Default: 10,000. */
  startupTimeout?: number | undefined
  /** The bytes of each of a command's streams to keep. Default: 4 MiB. */
  maxOutput?: number | undefined
  /** Told of what the start-up files made that could not be saved. Default: `process.emitWarning`. */
  onWarning?: ((message: string) => void) | undefined
}

export interface Terminal extends AsyncDisposable {
  /** The absolute paths of the state's directory and of the shell. */
  readonly dir: string
  readonly shell: string
  /** Runs shell code. It resolves however the command ends, and may be called while others run. */
  run(command: Text, options?: RunOptions): Promise<RunResult>
  /** Ends the commands that still run, and hangs up on background jobs. */
  close(): Promise<void>
}

const expected = {
  number: 'a number that is 0 or more',
  function: 'a function',
}

function check(kind: keyof typeof expected, values: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(values)) {
    const isRight = typeof value === kind && (kind !== 'number' || Number(value) >= 0)
    if (value !== undefined && !isRight) throw invalid(name, expected[kind], value)
  }
}

function absolute(name: string, path: unknown): string | undefined {
  return path === undefined ? undefined : resolve(checkMatch(name, path, /^[^\0]+$/, 'a path'))
}

function checkRun(options: RunOptions): void {
  checkOptions(options, ['cwd', 'env', 'timeout', 'signal', 'onOutput', 'maxOutput'])
  const { timeout, maxOutput, onOutput, signal } = options
  check('number', { timeout, maxOutput })
  check('function', { onOutput })
  if (signal !== undefined && typeof signal?.addEventListener !== 'function')
    throw invalid('signal', 'an AbortSignal', signal)
  if (signal?.aborted) throw signal.reason
}

/** Starts the user's shell as their terminal would, and keeps its state for the commands that follow. */
export async function openTerminal(options: OpenOptions = {}): Promise<Terminal> {
  const known = ['shell', 'dir', 'cwd', 'exclude', 'env', 'startupTimeout', 'maxOutput', 'onWarning']
  checkOptions(options, known)
  const { shell, env: changes = {}, startupTimeout = 10_000, maxOutput = 4 * 2 ** 20 } = options
  const { onWarning = (message) => process.emitWarning(message, 'TerminalWarning') } = options
  check('number', { startupTimeout, maxOutput })
  check('function', { onWarning })
  checkObject('env', changes)
  const exclude = checkExclude(options.exclude)
  const cwd = absolute('cwd', options.cwd)
  const dir = absolute('dir', options.dir) ?? mkdtempSync(resolve(join(tmpdir(), 'shell-atomic-')))
  const tidy = (): void => void (options.dir ?? rmSync(dir, { recursive: true, force: true }))
  const environment = (): Environment => ({ ...process.env, ...changes })

  const env = environment()
  const fallback = env.SHELL && dialectName(env.SHELL) ? env.SHELL : 'bash'
  const mode = { login: true, interactive: true, definitions: true, timeout: startupTimeout }
  const program = await prepare({ ...mode, dir, cwd, env, shell, fallback, exclude, onWarning }).catch(
    (error) => {
      tidy()
      throw error
    },
  )

  const scripts = terminalScripts({ shell: program.shell, dir, definitions: true })
  const closing = new AbortController()
  setMaxListeners(0, closing.signal)
  const [pipes, jobs, running] = [new Pipes(), new Jobs(), new Set<Promise<unknown>>()]
  const context = {
    program,
    dir,
    pipes,
    closing: closing.signal,
    onEnded: (shell: number) => jobs.add(shell),
  }
  let lastCwd = cwd ?? process.cwd()
  let status = 0

  async function run(command: Text, call: RunOptions = {}): Promise<RunResult> {
    checkRun(call)
    const script = scripts.wrap(command, { cwd: call.cwd, env: call.env })
    if (closing.signal.aborted) throw new TerminalError('ECLOSED', 'the terminal is closed; open another')
    const current: Context = { ...context, status, env: environment() }
    const pending = runCommand(current, script, { ...call, maxOutput: call.maxOutput ?? maxOutput })
    running.add(pending)
    const result = await pending.finally(() => running.delete(pending))
    status = statusOf(result)
    if (result.cwd && call.cwd === undefined) lastCwd = result.cwd
    return { ...result, cwd: result.cwd || lastCwd }
  }

  async function close(): Promise<void> {
    closing.abort()
    await Promise.allSettled(running)
    jobs.hangUp()
    pipes.close()
    tidy()
  }

  return { dir, shell: program.path, run, close, [Symbol.asyncDispose]: close }
}
