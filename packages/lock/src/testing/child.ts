import { type ChildProcess, fork } from 'node:child_process'
import { EventEmitter } from 'node:events'
import { createRequire } from 'node:module'
import type { Writable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import { badArgument, platform, timers } from '@x/core'
import { testingError } from './errors.js'
import { loaderFlags } from './load.js'
import { type Checkpoint, type LockUse, type Report, type Request, unpack, WAKE_FD } from './messages.js'

const GOODBYE_MS = 2000
/** The variable that tells a child which module it was started for. */
const RUNNING = 'X_LOCK_TESTING_MODULE'

/** One of the package's own programs for child processes. */
export function ownModule(name: `#${string}`): URL {
  return pathToFileURL(createRequire(import.meta.url).resolve(name))
}

export interface ChildOptions {
  env?: NodeJS.ProcessEnv | undefined
  cwd?: string | undefined
  /** An export that the module must have. */
  needs?: string | undefined
}

/**
 * A process that calls one module's exports for us. It leads a process group, and whatever it has started
 * ends with it.
 */
export class Child extends EventEmitter<{
  checkpoint: [Checkpoint]
  idle: []
  locks: []
}> {
  /** Resolves once the module is loaded. */
  readonly ready: Promise<unknown>
  readonly exited: Promise<[exitCode: number | null, signal: NodeJS.Signals | null]>
  alive = true
  killed = false
  /** What ended it between calls, if anything did. */
  crash: Error | undefined
  /** As of its last checkpoint, wait or answer. */
  locks: LockUse[] = []
  private readonly process: ChildProcess
  private readonly pending = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
  private calls = 0
  private uncaught: Error | undefined

  constructor(module: URL, { env, cwd = '', needs = '' }: ChildOptions = {}) {
    super()
    if (process.env[RUNNING] === module.href) {
      const problem = `${module.href} starts workers of itself, which would do the same without end.`
      throw badArgument(`${problem} Put the worker in a file of its own.`)
    }
    this.process = fork(ownModule('#testing-child'), [module.href, cwd, needs], {
      detached: platform().hasSignals,
      env: { ...process.env, ...env, [RUNNING]: module.href },
      execArgv: loaderFlags(process.execArgv),
      serialization: 'advanced',
      stdio: ['ignore', 'inherit', 'inherit', 'ipc', 'pipe'],
    })
    this.ready = this.answer(0)
    this.ready.catch(() => {})
    this.process.stdio[WAKE_FD]?.on('error', () => {})
    this.process.on('message', (report: Report) => this.hear(report))
    this.process.on('error', (error) => this.fail(error))
    this.process.on('exit', () => this.signal('SIGKILL'))
    this.exited = new Promise((resolve) => {
      // Unlike 'close', this pair also comes if we were the side that disconnected.
      const settle = (): void => {
        const { exitCode, signalCode: signal, connected } = this.process
        if (connected || (exitCode === null && signal === null) || !this.alive) return
        this.alive = false
        this.locks = []
        this.process.stdio[WAKE_FD]?.destroy()
        const message = `Process ${this.pid} ended with ${signal ?? `status ${exitCode}`} before it answered.`
        if (this.uncaught) this.fail(this.uncaught)
        else if (this.pending.size > 0) this.fail(testingError('ERACEEXIT', message, { exitCode, signal }))
        resolve([exitCode, signal])
      }
      this.process.on('exit', settle).on('disconnect', settle).on('close', settle)
    })
  }

  get pid(): number {
    return this.process.pid ?? 0
  }

  async call<T = unknown>(name: string, ...args: unknown[]): Promise<T> {
    await this.ready
    if (!this.alive) {
      const { crash } = this
      this.crash = undefined
      throw crash ?? testingError('ERACEEXIT', `Process ${this.pid} has ended.`)
    }
    const id = ++this.calls
    this.send({ type: 'call', id, name, args })
    return this.answer(id) as Promise<T>
  }

  /** Lets it past a checkpoint at which it waits. */
  proceed({ sync }: Pick<Checkpoint, 'sync'>): void {
    if (sync) (this.process.stdio[WAKE_FD] as Writable).write('.')
    else this.send({ type: 'proceed' })
  }

  /** An 'idle' event follows, if its event loop turns and has no I/O under way. */
  ping(): void {
    this.send({ type: 'ping' })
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
    await this.exited
  }

  /** Lets an idle child exit in good order, so that it releases what it holds. */
  async close(): Promise<void> {
    if (this.pending.size > 0) return this.kill()
    this.resume()
    if (this.process.connected) this.process.disconnect()
    const timer = timers().setTimeout(() => this.kill(), GOODBYE_MS)
    await this.exited
    timers().clearTimeout(timer)
  }

  private answer(id: number): Promise<unknown> {
    return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject }))
  }

  /** A child that cannot be reached is ending, and its exit says how. */
  private send(request: Request): void {
    if (this.process.connected) this.process.send(request, () => {})
  }

  private hear(report: Report): void {
    if (report.type === 'value') this.pending.get(report.id)?.resolve(report.value)
    else if (report.type === 'error') this.pending.get(report.id)?.reject(unpack(report.error))
    else if (report.type === 'crash') this.uncaught ??= unpack(report.error)
    else if (report.type === 'checkpoint') this.emit('checkpoint', report.checkpoint)
    else if (report.type === 'idle') this.emit('idle')
    else {
      this.locks = report.locks
      this.emit('locks')
    }
    if ('id' in report) this.pending.delete(report.id)
  }

  private fail(error: Error): void {
    if (this.pending.size === 0) this.crash ??= error
    for (const { reject } of this.pending.values()) reject(error)
    this.pending.clear()
  }

  private signal(name: NodeJS.Signals): void {
    if (!this.alive || !this.pid) return
    try {
      if (platform().hasSignals) process.kill(-this.pid, name)
      else this.process.kill(name)
    } catch {}
  }
}
