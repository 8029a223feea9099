// One command of a terminal, from its start to its result.
import { constants } from 'node:os'
import { PassThrough } from 'node:stream'
import { clearTimeout, setTimeout } from 'node:timers'
import { invalid } from '../options.js'
import { assign } from '../script.js'
import { endTree, type Guard, send } from './guard.js'
import type { Memory } from './memory.js'
import type { Encoding, Environment, RunningCommand, RunOptions, RunResult } from './options.js'
import { drained, needsPipes, type Pipes } from './pipes.js'
import { channelOf, exitOf, feed, launch, listen, type Program, statusOf } from './shell.js'
import { type EndTranscript, transcribe } from './transcript.js'

/** What the commands of a terminal share. */
export interface Context {
  program: Program
  env: Environment
  pipes: Pipes
  guard: Guard
  memory: Memory
  /** The process groups of the commands that have started a job. */
  jobs: Set<number>
  /** Of the commands that have ended, the last to start: when that was, its status and the terminal's directory. */
  last: { start: number; status: number; cwd: string }
  /** Resolves once every command so far has counted its start. The next waits for that, so they count in call order. */
  counted: Promise<unknown>
}

export type Call = RunOptions<Encoding> & { maxOutput: number; hasInput: boolean }

/** The longest wait that a timer can hold. */
const longest = 2 ** 31 - 1

/** Makes standard input a real pipe. A FIFO would not do: to open one again after its end is to wait for ever. */
const pipeInput = 'exec 9<&0; [ ! -e /dev/fd/9 ] || exec < <(command -p cat <&9 2>/dev/null &); exec 9<&-'

/** What comes before the wrapped script. */
function preamble({ program, last, jobs }: Context, { BASH_ENV }: Environment, call: Call): string {
  const lines = [`__SA_channel=${channelOf(program)} __SA_previous=${last.status}`]
  if (call.save === false) lines.push('__SA_unsaved=1')
  if ([...jobs].some((group) => send(-group, 0) || !jobs.delete(group))) lines.push('__SA_has_jobs=1')
  if (call.merge) lines.push('exec 2>&1')
  if (call.hasInput && needsPipes() && program.shell !== 'sh') lines.push(pipeInput)
  if (BASH_ENV !== undefined) lines.push(`export ${assign({ BASH_ENV })}`)
  return lines.join('\n')
}

/** Starts a wrapped script. Without `hasInput`, it reads from /dev/null. */
export function startCommand(context: Context, script: string, call: Call): RunningCommand<Encoding> {
  const { program, pipes, memory } = context
  const { timeout = Number.POSITIVE_INFINITY, signal, onOutput } = call
  const env = { ...process.env, ...context.env }
  const text = `${preamble(context, env, call)}\n${script}`
  // A .zshrc may return at once in a shell that is not interactive, and zsh cannot become so later.
  const flags = program.shell === 'zsh' && /(source|\.) \S*\.zshrc/.test(script) ? ['-i'] : []
  // The host's directory may be gone, and a terminal's shell reads no BASH_ENV.
  const setting = { cwd: '/', env: { ...env, BASH_ENV: undefined }, detached: true }
  const [child, streams] = pipes.attach((outputs) =>
    launch(program, flags, { ...setting, stdio: [call.hasInput ? 'pipe' : 'ignore', ...outputs] }),
  )
  const exited = exitOf(child)
  context.guard.watch(child, true)
  const stdin = child.stdin ?? new PassThrough()
  if (call.input !== undefined) stdin.end(call.input)

  const told = { ...context.last, signal: '' }
  const channel = listen(child, ([kind, start = '', first = '', second = '', third = '']) => {
    told.start = Number(start)
    if (kind === 'ask' || kind === 'ended') told.cwd = Buffer.from(first, 'latin1').toString()
    if (kind === 'ask') channel?.end(`${memory.step(start, second, third)}\n\n__SA_end ${start}\n`, 'latin1')
    if (kind === 'ended' && second !== third) context.jobs.add(child.pid as number)
    if (kind === 'keep') memory.keep(start, first, second)
    if (kind === 'killed') told.signal = first
  })
  const asked = new Promise((resolve) => channel?.once('data', resolve))
  context.counted = context.counted.then(() => {
    feed(child, text)
    return Promise.race([asked, exited]).catch(() => {})
  })

  let stop: (cause: 'timeout' | 'abort') => void
  const stopped = new Promise<'timeout' | 'abort'>((resolve) => (stop = resolve))
  const abort = (): void => stop('abort')
  const timer = timeout <= longest ? setTimeout(() => stop('timeout'), timeout) : undefined
  signal?.addEventListener('abort', abort)

  const failures: unknown[] = []
  function collect(name: 'stdout' | 'stderr'): EndTranscript {
    const tell = (output: string | Buffer): void => {
      try {
        if (failures.length === 0 && output.length > 0) onOutput?.(output, name)
      } catch (error) {
        failures.push(error)
        abort()
      }
    }
    return transcribe(streams[name], call.maxOutput, call.encoding === null, onOutput && tell)
  }
  const [endOut, endErr] = [collect('stdout'), collect('stderr')]

  async function finish(): Promise<RunResult<Encoding>> {
    try {
      const cause = await Promise.race([exited, stopped])
      if (child.pid && typeof cause === 'string') await endTree('terminate', child.pid)
      const status = await exited
      await drained()
      const exit =
        told.signal && !status.signal ? { exitCode: null, signal: told.signal as 'SIGTERM' } : status
      const cwd = call.cwd === undefined ? told.cwd : context.last.cwd
      if (call.save !== false && told.start >= context.last.start)
        context.last = { start: told.start, status: statusOf(exit), cwd }
      const [out, err] = [endOut(), endErr()]
      if (failures.length > 0) throw failures[0]
      const [timedOut, truncated] = [cause === 'timeout', out.truncated || err.truncated]
      return { stdout: out.output, stderr: err.output, ...exit, cwd: told.cwd, timedOut, truncated }
    } finally {
      clearTimeout(timer)
      signal?.removeEventListener('abort', abort)
      channel?.destroy()
    }
  }

  function kill(name?: NodeJS.Signals): void {
    if (name === undefined) abort()
    else if (!Object.hasOwn(constants.signals, name)) throw invalid('signal', 'the name of a signal', name)
    else if (child.pid && child.exitCode === null && child.signalCode === null) send(-child.pid, name)
  }

  return { pid: child.pid, stdin, done: finish(), kill }
}
