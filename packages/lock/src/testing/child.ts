// Every process that the kit starts is a `Child`. None outlives its test.
import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process'
import { platform } from '@x/core'
import { testingError } from './errors.js'

/** Reads lists of process groups until its input ends, and then kills those on the last one. */
const REAPER = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups'

const groups = new Set<number>()
let reaper: ChildProcess | undefined

/**
 * The test's process may be killed while its children are paused or blocked, so a shell stands by for as long as
 * there are any. Where there are no signals, Node itself ends them with their parent.
 */
function tellReaper(): void {
  if (!platform().hasSignals) return
  if (!reaper) {
    reaper = spawn('/bin/sh', ['-c', REAPER], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
    reaper.on('error', () => {}).stdin?.on('error', () => {})
  }
  reaper.stdin?.write(`${[...groups].map((pid) => -pid).join(' ')}\n`)
  if (groups.size > 0) return
  reaper.stdin?.end()
  reaper = undefined
}

/** The leader of a process group. Signals reach the whole group, which ends with it. */
export class Child {
  readonly process: ChildProcess
  readonly pid: number
  /** Resolves once it has ended, and all that it sent has been read. */
  readonly exited: Promise<[exitCode: number | null, signal: NodeJS.Signals | null]>
  alive = true
  killed = false
  /** Why it could not be started. */
  protected failure: Error | undefined

  constructor(start: (options: SpawnOptions) => ChildProcess) {
    this.process = start({ detached: platform().hasSignals, windowsHide: true })
    this.pid = this.process.pid ?? 0
    if (this.pid) groups.add(this.pid)
    tellReaper()
    this.process.on('error', (error) => (this.failure ??= error))
    this.exited = new Promise((resolve) => this.process.on('close', resolve)).then(() => {
      this.signal('SIGKILL')
      this.alive = false
      groups.delete(this.pid)
      tellReaper()
      return [this.process.exitCode, this.process.signalCode]
    })
  }

  pause(): void {
    if (!platform().hasSignals)
      throw testingError('ENOTSUP', 'This system cannot pause a process. Use a checkpoint.')
    this.signal('SIGSTOP')
  }

  resume(): void {
    if (platform().hasSignals) this.signal('SIGCONT')
  }

  async kill(): Promise<void> {
    this.killed ||= this.alive
    this.signal('SIGKILL')
    // A process that has left the group may still have these open.
    for (const stream of this.process.stdio) stream?.destroy()
    await this.exited
  }

  protected signal(name: NodeJS.Signals): void {
    if (!this.alive || !this.pid) return
    try {
      if (platform().hasSignals) process.kill(-this.pid, name)
      else this.process.kill(name)
    } catch {}
  }
}

/** A program with its arguments, whose output is kept. */
export class Command extends Child {
  readonly output = { stdout: '', stderr: '' }

  constructor([program = '', ...args]: readonly string[], options: SpawnOptions) {
    super((group) => spawn(program, args, { ...group, stdio: ['ignore', 'pipe', 'pipe'], ...options }))
    for (const name of ['stdout', 'stderr'] as const)
      this.process[name]?.setEncoding('utf8').on('data', (text) => (this.output[name] += text))
  }

  /** Gives its standard output, or throws if it fails. */
  async result(name = this.process.spawnfile): Promise<string> {
    const [exitCode, signal] = await this.exited
    if (this.failure) throw this.failure
    if (exitCode === 0) return this.output.stdout
    const message = `${name} ended with ${signal ?? `status ${exitCode}`}. ${this.output.stderr}`.trim()
    throw testingError('ERACEEXIT', message, { exitCode, signal, ...this.output })
  }
}
