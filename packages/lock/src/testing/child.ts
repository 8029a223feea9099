import { type ChildProcess, fork } from 'node:child_process'
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import { platform } from '@x/core'
import { type Order, type Report, unpack } from './messages.js'

export const HAS_GROUPS = platform().hasSignals
const GOODBYE_MS = 2000

/** One of the package's own programs for child processes. */
export function ownModule(name: `#${string}`): URL {
  return pathToFileURL(createRequire(import.meta.url).resolve(name))
}

export interface ChildOptions {
  env?: NodeJS.ProcessEnv
  /** An export that the module must have. */
  needs?: string
}

/**
 * A process that calls one module's exports for us, one at a time. It leads a process group, and whatever
 * it has started ends with it.
 */
export class Child {
  /** Resolves once the module is loaded. */
  readonly ready: Promise<unknown>
  readonly exited: Promise<void>
  alive = true
  killed = false
  /** What ended it between calls, if anything did. */
  crash: Error | undefined
  /** It waits at each checkpoint until `proceed` is called. */
  onCheckpoint: (name: string) => void = () => this.proceed()
  private readonly process: ChildProcess
  private lastWords: Error | undefined
  private pending: { resolve(value: unknown): void; reject(error: Error): void } | undefined

  constructor(module: URL, { env, needs }: ChildOptions = {}) {
    this.process = fork(ownModule('#testing-child'), needs ? [module.href, needs] : [module.href], {
      detached: HAS_GROUPS,
      env: { ...process.env, ...env },
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    })
    this.ready = this.nextAnswer()
    this.ready.catch(() => {})
    this.process.on('message', (report: Report) => this.hear(report))
    this.process.on('error', (error) => this.fail(error))
    this.process.on('exit', () => this.signal('SIGKILL'))
    this.exited = new Promise((resolve) => {
      // Unlike 'close', this pair also comes if we were the side that disconnected.
      const settle = (): void => {
        const { exitCode, signalCode, connected } = this.process
        if (connected || (exitCode === null && signalCode === null) || !this.alive) return
        this.alive = false
        const message = `Process ${this.pid} ended with ${signalCode ?? `status ${exitCode}`} before it answered.`
        if (this.lastWords) this.fail(this.lastWords)
        else if (this.pending)
          this.fail(Object.assign(new Error(message), { code: 'ERACEEXIT', exitCode, signal: signalCode }))
        resolve()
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
      throw crash ?? new Error(`Process ${this.pid} has ended.`)
    }
    this.send({ call: name, args })
    return this.nextAnswer() as Promise<T>
  }

  proceed(): void {
    this.send({ proceed: true })
  }

  pause(): void {
    if (HAS_GROUPS) this.signal('SIGSTOP')
    else
      throw Object.assign(new Error('Windows cannot pause a process. Use a checkpoint.'), { code: 'ENOTSUP' })
  }

  resume(): void {
    if (HAS_GROUPS) this.signal('SIGCONT')
  }

  kill(): Promise<void> {
    this.killed ||= this.alive
    this.signal('SIGKILL')
    return this.exited
  }

  /** Lets an idle child exit in good order, so that it releases what it holds. */
  async close(): Promise<void> {
    if (this.pending) return this.kill()
    this.resume()
    if (this.process.connected) this.process.disconnect()
    const timer = setTimeout(() => this.kill(), GOODBYE_MS)
    await this.exited
    clearTimeout(timer)
  }

  private nextAnswer(): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.pending = { resolve, reject }
    })
  }

  /** A child that cannot be reached is ending, and its exit says how. */
  private send(order: Order): void {
    if (this.process.connected) this.process.send(order, () => {})
  }

  private hear(report: Report): void {
    if ('checkpoint' in report) this.onCheckpoint(report.checkpoint)
    else if ('error' in report) this.fail(unpack(report.error))
    else if ('crash' in report) this.lastWords ??= unpack(report.crash)
    else if ('value' in report || 'ready' in report) {
      this.pending?.resolve('value' in report ? report.value : undefined)
      this.pending = undefined
    }
  }

  private fail(error: Error): void {
    if (this.pending) this.pending.reject(error)
    else this.crash ??= error
    this.pending = undefined
  }

  private signal(name: NodeJS.Signals): void {
    if (!this.alive || !this.pid) return
    try {
      if (HAS_GROUPS) process.kill(-this.pid, name)
      else this.process.kill(name)
    } catch {}
  }
}
