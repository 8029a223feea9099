import { resolve } from 'node:path'
import type { Text } from '../options.js'
import { secretPatterns } from '../secrets.js'
import { terminalScripts } from '../terminal/index.js'
import { type Call, type Context, startCommand } from './command.js'
import { TerminalError } from './error.js'
import { Guard } from './guard.js'
import { Memory } from './memory.js'
import type { Encoding, OpenOptions, RunningCommand, RunOptions, RunResult } from './options.js'
import { checkOpen, checkRun } from './options.js'
import { drained, Pipes } from './pipes.js'
import { type Plan, prepare } from './prepare.js'
import { makeScratch } from './scratch.js'
import type { Program } from './shell.js'
import { copyStored } from './stored.js'

export interface Terminal extends AsyncDisposable {
  /** The absolute paths of the state's directory and of the shell. */
  readonly dir: string
  readonly shell: string
  /** Runs shell code. It resolves however the command ends, and may be called while others run. */
  run<As extends Encoding = 'utf8'>(command: Text, options?: RunOptions<As>): Promise<RunResult<As>>
  /** The same, but gives a handle on the command at once. */
  start<As extends Encoding = 'utf8'>(command: Text, options?: RunOptions<As>): RunningCommand<As>
  /** A new terminal with this one's options and present state. It shares nothing after that, and is closed by itself. */
  fork(): Promise<Terminal>
  /** Ends the commands that still run, and hangs up on background jobs. */
  close(): Promise<void>
}

/** Puts a terminal in `dir`, and fills its memory. */
type Fill = (place: Pick<Plan, 'dir' | 'guard' | 'wrap'> & { memory: Memory }) => Promise<Program>

async function create(options: OpenOptions, last: Context['last'], fill: Fill): Promise<Terminal> {
  const { env = {}, launch, maxOutput = 4 * 2 ** 20 } = options
  const dir = resolve(options.dir ?? makeScratch())
  const guard = new Guard(options.dir ? '' : dir)
  const [pipes, memory, closer] = [new Pipes(), new Memory(env), new AbortController()]
  const running = new Set<RunningCommand<Encoding>>()

  async function close(): Promise<void> {
    closer.abort(new TerminalError('ECLOSED', 'the terminal is closed; open another'))
    for (const { kill } of running) kill()
    await Promise.allSettled([...running].map(({ done }) => done))
    await guard.close()
    pipes.close()
  }

  const wrap = launch && ((argv: string[]) => launch(argv, { dir }))
  const fail = (error: unknown): Promise<never> => close().then(() => Promise.reject(error))
  const program = await fill({ dir, memory, guard, wrap }).catch(fail)
  const scripts = terminalScripts({ shell: program.shell, dir, definitions: true })
  const [jobs, counted] = [new Set<number>(), Promise.resolve()]
  const context: Context = { program, env, pipes, guard, memory, last, jobs, counted }

  function start<As extends Encoding>(command: Text, call: RunOptions<As>, hasInput: boolean) {
    checkRun(call)
    const script = scripts.wrap(command, { cwd: call.cwd, env: call.env })
    closer.signal.throwIfAborted()
    const settings = { ...call, hasInput, maxOutput: call.maxOutput ?? maxOutput } as Call
    const handle = startCommand(context, script, settings)
    running.add(handle)
    Promise.allSettled([handle.done]).then(() => running.delete(handle))
    return handle as RunningCommand<As>
  }

  async function fork(): Promise<Terminal> {
    closer.signal.throwIfAborted()
    return create({ ...options, dir: undefined }, context.last, async (copy) => {
      copyStored(dir, copy.dir)
      // The secrets of each delta that was copied have been sent by now.
      await drained()
      for (const [name, values] of memory.secrets) copy.memory.secrets.set(name, values)
      copy.memory.opened = memory.opened
      return { ...program, wrap: copy.wrap }
    })
  }

  return {
    ...{ dir, shell: program.path, fork, close, [Symbol.asyncDispose]: close },
    run: async (command, call = {}) => start(command, call, call?.input !== undefined).done,
    start: (command, call = {}) => start(command, call, true),
  }
}

/** These hold a project's values, secrets too. Only a terminal that may be opened again needs them on the disk. */
const ledgers = ['DIRENV_DIFF', '__MISE_*']

/** Starts the user's shell as their terminal would, and keeps its state for the commands that follow. */
export async function openTerminal(options: OpenOptions = {}): Promise<Terminal> {
  checkOpen(options)
  const { shell, rc = true, startupTimeout: timeout = 10_000 } = options
  const { exclude = options.dir ? secretPatterns : [...secretPatterns, ...ledgers] } = options
  const { onWarning = (message) => process.emitWarning(message, 'TerminalWarning') } = options
  const [env, cwd] = [{ ...process.env, ...options.env }, options.cwd && resolve(options.cwd)]
  const startup = { cwd, env, timeout, modes: rc ? ['-l', '-i'] : undefined }
  const plan = { ...startup, shell, fallback: env.SHELL || 'bash', exclude, definitions: true, onWarning }
  const last = { start: 0, status: 0, cwd: cwd ?? process.cwd() }
  return create(options, last, (place) => prepare({ ...plan, ...place }))
}
