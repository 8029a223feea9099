// Ends what a terminal started: when it is asked to, and when the host ends, with no signal handler. See `guard.sh`.
import { type ChildProcess, spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { text } from 'node:stream/consumers'
import { clearInterval, setInterval } from 'node:timers'
import { code } from '../script.js'
import program from '../shell/guard.sh'
import { exitOf, toolEnvironment } from './shell.js'

/** Whether the process, or the group for a negative number, was there to be signalled. */
export function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal)
  } catch {
    return false
  }
}

/** In a session of its own, out of reach of a Ctrl-C. */
function spawnGuard(...args: string[]): ChildProcess {
  const options = { cwd: '/', env: toolEnvironment(), detached: true }
  const argv = ['-c', code(program), 'shell-atomic', ...args]
  return spawn('/bin/sh', argv, { ...options, stdio: ['pipe', 'pipe', 'ignore'] }).on('error', () => {})
}

/** Ends a shell and all that it started, gently or at once. Resolves to the table of what had to be killed. */
export async function endTree(how: 'terminate' | 'destroy', shell: number): Promise<string> {
  const { stdout } = spawnGuard(how, String(shell))
  const table = stdout ? await text(stdout) : ''
  // In case no process could be started.
  send(-shell, 'SIGKILL')
  return table
}

export class Guard {
  readonly #shells = new Set<number>()
  /** The process groups of finished commands that left background jobs. */
  readonly #jobs = new Set<number>()
  readonly #dir: string
  #watcher: ChildProcess | undefined
  #timer: NodeJS.Timeout | undefined

  /** `dir` is removed once the host has ended. */
  constructor(dir = '') {
    this.#dir = dir
    if (dir) this.#tell()
  }

  /** A watcher that was killed is replaced. */
  #tell(): void {
    if (!this.#watcher?.pid || this.#watcher.signalCode) {
      this.#watcher = spawnGuard('watch', this.#dir)
      this.#watcher.unref()
      for (const stream of this.#watcher.stdio ?? []) (stream as Socket | null)?.on('error', () => {}).unref()
    }
    this.#watcher.stdin?.write(`${[...this.#shells].join(' ')}:${[...this.#jobs].join(' ')}\n`)
  }

  /** Watches a shell while it runs, and then its jobs if they are a command's. */
  watch(child: ChildProcess, isCommand: boolean): void {
    const { pid } = child
    if (!pid) return
    this.#shells.add(pid)
    this.#tell()
    child.once('exit', () => {
      this.#shells.delete(pid)
      if (isCommand && send(-pid, 0)) this.#jobs.add(pid)
      if (this.#jobs.size > 0) this.#timer ??= setInterval(() => this.#prune(), 1000).unref()
      this.#tell()
    })
  }

  /** The system may reuse the number of a group that has ended, so each is forgotten within a second of that. */
  #prune(): void {
    for (const group of this.#jobs) if (!send(-group, 0) && this.#jobs.delete(group)) this.#tell()
  }

  /** Has the watcher do now what it would do at the host's end. A job under nohup goes on. */
  async close(): Promise<void> {
    clearInterval(this.#timer)
    if (!this.#watcher || this.#watcher.exitCode !== null) return
    this.#tell()
    this.#watcher.ref()
    this.#watcher.stdin?.end()
    await exitOf(this.#watcher)
  }
}
