// One command of a terminal, from its start to its result.
import { randomUUID } from 'node:crypto'
import { closeSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { StringDecoder } from 'node:string_decoder'
import { clearTimeout, setTimeout } from 'node:timers'
import type { Text } from '../options.js'
import { assign } from '../script.js'
import type { Pipe, Pipes } from './pipes.js'
import { endTree } from './processes.js'
import { type Environment, exitOf, launch, type Program } from './shell.js'
import { Transcript } from './transcript.js'

export interface RunOptions {
  /** The directory for this command only. A relative one starts from the terminal's. */
  cwd?: Text | undefined
  /** Variables for this command only. */
  env?: Readonly<Record<string, Text | undefined>> | undefined
  /** Milliseconds after which the command and all that it started are ended. Default: none. */
  timeout?: number | undefined
  /** Ends them too. */
  signal?: AbortSignal | undefined
  /** Gets all of the output as it comes, whatever `maxOutput` is. If it throws, the command is ended and `run` rejects. */
  onOutput?: ((text: string, stream: 'stdout' | 'stderr') => void) | undefined
  /** The bytes of each stream to keep: its start and its end. Default: the terminal's. */
  maxOutput?: number | undefined
}

export interface RunResult {
  stdout: string
  stderr: string
  /** `null` if a signal ended the command, as it does after a timeout or an abort. Such a command saves nothing. */
  exitCode: number | null
  signal: NodeJS.Signals | null
  /** Where the command ended; or, if it could not tell, where the terminal was last known to be. */
  cwd: string
  timedOut: boolean
  /** Whether the middle of a stream was left out. */
  truncated: boolean
}

/** What a command needs of its terminal. */
export interface Context {
  program: Program
  dir: string
  env: Environment
  pipes: Pipes
  /** The status of the last command to end. */
  status: number
  /** Aborts when the terminal closes. */
  closing: AbortSignal
  /** Told of the shell once it has ended, since its process group may hold background jobs. */
  onEnded(shell: number): void
}

/** The longest wait that a timer can hold. */
const longest = 2 ** 31 - 1

function collect(stream: 'stdout' | 'stderr', limit: number, onOutput: RunOptions['onOutput']) {
  const transcript = new Transcript(limit)
  const decoder = new StringDecoder()
  const tell = (text: string): void => void (text && onOutput?.(text, stream))
  const add = (chunk: Buffer): void => {
    transcript.add(chunk)
    if (onOutput) tell(decoder.write(chunk))
  }
  return { transcript, add, end: () => tell(decoder.end()) }
}

/**
 * The file in which the shell leaves its directory, or the name of the signal that it caught. Without it, the terminal
 * is gone or its disk is full, and the script says so itself.
 */
function outcomeFile(dir: string): { path: string; take(): string } {
  const path = `${dir}/.shell-atomic/outcome.${randomUUID()}`
  try {
    writeFileSync(path, '', { mode: 0o600 })
  } catch {}
  const take = (): string => {
    try {
      return readFileSync(path, 'utf8')
    } catch {
      return ''
    } finally {
      rmSync(path, { force: true })
    }
  }
  return { path, take }
}

/** Runs a wrapped script. The result's `cwd` is empty if the command could not tell. */
export async function runCommand(
  context: Context,
  script: string,
  { timeout = Number.POSITIVE_INFINITY, signal, onOutput, maxOutput = 0 }: RunOptions,
): Promise<RunResult> {
  const stop = new AbortController()
  const failures: unknown[] = []
  const guarded: RunOptions['onOutput'] = (text, stream) => {
    try {
      if (failures.length === 0) onOutput?.(text, stream)
    } catch (error) {
      failures.push(error)
      stop.abort()
    }
  }
  const out = collect('stdout', maxOutput, onOutput && guarded)
  const err = collect('stderr', maxOutput, onOutput && guarded)
  const pipes: Pipe[] = []
  const outcome = outcomeFile(context.dir)
  const abort = (): void => stop.abort()
  const timer = timeout <= longest ? setTimeout(() => stop.abort('timeout'), timeout) : undefined
  for (const each of [signal, context.closing]) each?.addEventListener('abort', abort)

  try {
    let child: ReturnType<typeof launch>
    try {
      for (const { add } of [out, err]) pipes.push(await context.pipes.open(add))
      const stdio = ['ignore' as const, ...pipes.map(({ writer }) => writer)]
      const text = `${assign({ __SA_outcome: outcome.path, __SA_previous: String(context.status) })}\n${script}`
      // The host's directory may be gone, and a terminal's shell reads no BASH_ENV. The saved state has both.
      const env = { ...context.env, BASH_ENV: undefined }
      child = launch(context.program, text, { cwd: '/', env, stdio, detached: true })
    } finally {
      for (const { writer } of pipes) closeSync(writer)
    }
    const exited = exitOf(child)
    const stopped = new Promise<void>((done) => {
      if (stop.signal.aborted) done()
      stop.signal.addEventListener('abort', () => done())
    })
    const isStopped = (await Promise.race([exited, stopped])) === undefined
    if (child.pid && isStopped) await endTree(child.pid, exited)
    const exit = await exited
    if (child.pid) context.onEnded(child.pid)
    for (const pipe of pipes) pipe.finish()
    for (const { end } of [out, err]) end()
    if (failures.length > 0) throw failures[0]

    const told = outcome.take()
    const caught = told.startsWith('SIG') ? (told as NodeJS.Signals) : undefined
    return {
      stdout: out.transcript.toString(),
      stderr: err.transcript.toString(),
      ...(caught && !exit.signal ? { exitCode: null, signal: caught } : exit),
      cwd: caught ? '' : told,
      timedOut: isStopped && stop.signal.reason === 'timeout',
      truncated: out.transcript.truncated || err.transcript.truncated,
    }
  } finally {
    clearTimeout(timer)
    for (const each of [signal, context.closing]) each?.removeEventListener('abort', abort)
    outcome.take()
  }
}
