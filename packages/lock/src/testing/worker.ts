import { fork } from 'node:child_process'
import type { Writable } from 'node:stream'
import { absolute, badArgument } from '@x/core'
import { Child } from './child.js'
import { testingError } from './errors.js'
import { loaderFlags, ownModule } from './load.js'
import { type Checkpoint, type LockUse, type Report, type Request, unpack, WAKE_FD } from './messages.js'
import type { Surroundings } from './race-types.js'
import { inTime } from './waiting.js'

const GOODBYE_MS = 2000
/** The variable that tells a child which module it was started for. */
const RUNNING = 'X_LOCK_TESTING_MODULE'

/** A process that calls one module's exports for us. */
export class Worker extends Child {
  private readonly pending = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
  private calls = 0
  /** Resolves once the module is loaded. */
  readonly ready = this.answer(0)
  /** The checkpoints at which it waits, oldest first. */
  readonly stops: Checkpoint[] = []
  /** As of its last report. */
  locks: LockUse[] = []
  /** Whether it has answered the last ping. */
  idle = false
  /** What ended it between calls, if anything did. */
  crash: Error | undefined
  /** Called when `stops` or `locks` may have changed. */
  onChange = (): void => {}

  /** `needs` is an export that the module must have. */
  constructor(module: URL, { env, cwd }: Surroundings, needs = '') {
    if (process.env[RUNNING] === module.href) {
      const problem = `${module.href} starts workers of itself, which would do the same without end.`
      throw badArgument(`${problem} Put the worker in a file of its own.`)
    }
    super((group) =>
      fork(ownModule('#testing-child'), [module.href, cwd ? absolute(cwd) : '', needs], {
        ...group,
        env: { ...process.env, ...env, [RUNNING]: module.href },
        execArgv: loaderFlags(process.execArgv),
        serialization: 'advanced',
        stdio: ['ignore', 'inherit', 'inherit', 'ipc', 'pipe'],
      }),
    )
    this.ready.catch(() => {})
    this.process.stdio[WAKE_FD]?.on('error', () => {})
    this.process.on('message', (report: Report & { locks: LockUse[] }) => this.hear(report))
    this.process.on('exit', () => this.signal('SIGKILL'))
    void this.exited.then(([exitCode, signal]) => {
      const message = `Process ${this.pid} ended with ${signal ?? `status ${exitCode}`} before it answered.`
      const error = this.failure ?? testingError('ERACEEXIT', message, { exitCode, signal })
      this.locks = []
      if (this.pending.size === 0) this.crash = this.failure
      for (const { reject } of this.pending.values()) reject(error)
    })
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

  /** Lets it past a checkpoint: by default, the oldest at which it waits. */
  proceed(stop: Pick<Checkpoint, 'sync'> | undefined = this.stops.shift()): void {
    if (stop?.sync) (this.process.stdio[WAKE_FD] as Writable).write('.')
    else if (stop) this.send({ type: 'proceed' })
  }

  /** It answers if its event loop turns and has no I/O under way. */
  ping(): void {
    this.idle = false
    this.send({ type: 'ping' })
  }

  /** Lets it exit in good order if it is idle, so that it releases what it holds. */
  async close(): Promise<void> {
    if (this.pending.size > 0) return this.kill()
    this.resume()
    this.send({ type: 'exit' })
    await inTime(GOODBYE_MS, this.exited, () => new Error()).catch(() => this.kill())
  }

  private answer(id: number): Promise<unknown> {
    return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject }))
  }

  /** A child that cannot be reached is ending, and its exit says how. */
  private send(request: Request): void {
    if (this.process.connected) this.process.send(request, () => {})
  }

  private hear(report: Report & { locks: LockUse[] }): void {
    this.locks = report.locks
    if (report.type === 'value') this.pending.get(report.id)?.resolve(report.value)
    else if (report.type === 'error') this.pending.get(report.id)?.reject(unpack(report.error))
    else if (report.type === 'crash') this.failure ??= unpack(report.error)
    else if (report.type === 'checkpoint') this.stops.push(report.checkpoint)
    else if (report.type === 'idle') this.idle = true
    if ('id' in report) this.pending.delete(report.id)
    if (report.type !== 'idle') this.onChange()
  }
}
