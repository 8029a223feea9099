import { type Awaitable, drive, type Io, quietly, runAsync, runSync, type Steps, timers } from '@x/core'
import type { Grant, LockRequest } from '../../backend.js'
import { type Content, HELD, NOTED, RELEASED, type State } from './content.js'
import type { KernelFile } from './file.js'
import type { Kernel } from './kernel.js'
import { clearNotes, leaveNote } from './notes.js'
import type { Spare } from './spare.js'

/** One kernel backend, as this thread has loaded it. */
export interface Driver {
  kernel: Kernel
  content: Content
  spare: Spare
}

const PATROL_MS = 1000
const held = new Set<KernelGrant>()
let patrol: NodeJS.Timeout | undefined

/** One timer looks for deleted lock files on behalf of every grant, and stops when there is none. */
function makeRound(): void {
  for (const grant of held) void runAsync(grant.patrol())
  if (held.size > 0) return
  timers().clearInterval(patrol)
  patrol = undefined
}

/** A kernel lock that is held. What it writes only informs others, so a failed write fails nothing. */
export class KernelGrant implements Grant {
  recovered = false
  /** The length of the record that we wrote, if we did. */
  private recorded: number | undefined
  private removeNote: ((io: Io) => Steps<void>) | undefined
  private patrolling = false

  constructor(
    private readonly driver: Driver,
    private readonly file: KernelFile,
    private readonly request: LockRequest,
    private readonly io: Io,
  ) {}

  /** `state` and `size` are the file's, as found under the lock. */
  *begin(state: State | undefined, size: number): Steps<void> {
    this.recovered = state === HELD
    if (!this.file.unwritable && (state !== RELEASED || this.signs)) {
      yield* quietly(this.request.mode === 'shared' ? this.signShared(state) : this.sign(state, size))
    }
    held.add(this)
    patrol ??= timers().setInterval(makeRound, PATROL_MS).unref()
  }

  release(sync: boolean): Awaitable<void> {
    return drive(this.end(this.io.as(sync)))
  }

  verify(): void {
    runSync(this.check(this.io.as(true)))
  }

  *patrol(): Steps<void> {
    if (this.patrolling) return
    this.patrolling = true
    yield* quietly(this.check(this.io.as(false)))
    this.patrolling = false
  }

  private get signs(): boolean {
    return this.request.label !== undefined || this.driver.kernel.alwaysSigns
  }

  private *sign(state: State | undefined, size: number): Steps<void> {
    const { io, file } = this
    if (state === NOTED) yield* quietly(clearNotes(io, file.path))
    const { content } = this.driver
    if (!this.signs) return yield* io.write(file.fd, content.headers[RELEASED], 0)
    const record = content.record(this.request.label, size)
    yield* io.write(file.fd, record, 0)
    this.recorded = record.length
  }

  private *signShared(state: State | undefined): Steps<void> {
    const { io, file, driver } = this
    const { label } = this.request
    if (state === HELD || (label !== undefined && state !== NOTED)) {
      yield* quietly(io.write(file.fd, driver.content.headers[NOTED], 0))
    }
    if (label !== undefined) this.removeNote = yield* leaveNote(io, file.path, driver.kernel.name, label)
  }

  /** Reports a loss, or gives the file's size. */
  private *check(io: Io): Steps<number | undefined> {
    const size = yield* this.file.sizeInPlace(io)
    if (size === undefined && held.has(this)) this.request.onLost(`${this.file.path} was removed or replaced`)
    return size
  }

  private *end(io: Io): Steps<void> {
    const { file, recorded } = this
    const { kernel, content, spare } = this.driver
    let size: number | undefined
    try {
      size = yield* this.check(io)
      // At another size the file holds someone else's bytes.
      if (recorded && size === recorded) yield* io.write(file.fd, content.headers[RELEASED], 0)
    } catch {}
    held.delete(this)
    if (this.removeNote) yield* quietly(this.removeNote(io))
    let kept = false
    try {
      // Closing is not enough while a child that another thread is starting has a copy of the descriptor.
      kernel.unlock(file.fd)
      kept = size !== undefined && spare.keep(io, file)
    } finally {
      if (!kept) yield* io.close(file.fd)
    }
  }
}
