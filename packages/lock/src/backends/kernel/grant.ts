import {
  type Awaitable,
  drive,
  type Io,
  ioFor,
  quietly,
  runAsync,
  runSync,
  type Steps,
  timers,
} from '@x/core'
import type { Grant, LockRequest } from '../../backend.js'
import { type Content, HELD, NOTED, RELEASED, type State } from './content.js'
import type { KernelFile } from './file.js'
import type { Kernel } from './kernel.js'
import { clearNotes, leaveNote } from './notes.js'

/** One kernel backend, as this thread has loaded it. */
export interface Driver {
  kernel: Kernel
  content: Content
}

const CHECK_MS = 1000
const held = new Set<KernelGrant>()
let checker: NodeJS.Timeout | undefined

/** One timer looks for deleted lock files on behalf of every grant, and stops when there is none. */
function checkAll(): void {
  for (const grant of held) void runAsync(grant.checkInBackground())
  if (held.size > 0) return
  timers().clearInterval(checker)
  checker = undefined
}

/** A kernel lock that is held. What it writes only informs others, so a failed write fails nothing. */
export class KernelGrant implements Grant {
  recovered = false
  downgrade?: (sync: boolean) => Awaitable<void>
  /** The length of the record that we wrote, if we did. */
  private recorded: number | undefined
  private removeNote: ((io: Io) => Steps<void>) | undefined
  private checking = false

  constructor(
    private readonly driver: Driver,
    private readonly file: KernelFile,
    private readonly request: LockRequest,
    private readonly io: Io,
  ) {
    if (driver.kernel.downgrade) this.downgrade = this.startDowngrade
  }

  /** `state` and `size` are the file's, as found under the lock. */
  *begin(state: State | undefined, size: number): Steps<void> {
    this.recovered = state === HELD
    if (!this.file.unwritable && (state !== RELEASED || this.needsRecord)) {
      yield* quietly(
        this.request.mode === 'shared'
          ? this.recordShared(this.io, state)
          : this.recordExclusive(state, size),
      )
    }
    held.add(this)
    checker ??= timers().setInterval(checkAll, CHECK_MS).unref()
  }

  release(sync: boolean): Awaitable<void> {
    return drive(this.end(ioFor(sync, this.io.local)))
  }

  verify(): void {
    runSync(this.check(ioFor(true, this.io.local)))
  }

  *checkInBackground(): Steps<void> {
    if (this.checking) return
    this.checking = true
    yield* quietly(this.check(ioFor(false, this.io.local)))
    this.checking = false
  }

  private get needsRecord(): boolean {
    return this.request.label !== undefined || this.driver.kernel.alwaysRecords
  }

  private *recordExclusive(state: State | undefined, size: number): Steps<void> {
    const { io, file } = this
    if (state === NOTED) yield* quietly(clearNotes(io, file.path))
    const { content } = this.driver
    if (!this.needsRecord) return yield* io.write(file.fd, content.headers[RELEASED], 0)
    const record = content.record(this.request.label, size)
    yield* io.write(file.fd, record, 0)
    this.recorded = record.length
  }

  private *recordShared(io: Io, state: State | undefined): Steps<void> {
    const { file, driver } = this
    const { label } = this.request
    if (state === HELD || (label !== undefined && state !== NOTED)) {
      yield* quietly(io.write(file.fd, driver.content.headers[NOTED], 0))
    }
    if (label !== undefined) this.removeNote = yield* leaveNote(io, file.path, driver.kernel.name, label)
  }

  private startDowngrade(sync: boolean): Awaitable<void> {
    return drive(this.share(ioFor(sync, this.io.local)))
  }

  /** The record goes first: a sharer that found it would take us for dead. */
  private *share(io: Io): Steps<void> {
    const { file, driver, request } = this
    yield* quietly(this.clearRecord(io))
    if (!driver.kernel.downgrade?.(file)) return request.onLost(`${file.path} could not be shared`)
    if (!file.unwritable) yield* quietly(this.recordShared(io, RELEASED))
  }

  /** Reports a loss, and gives the file's size if there is none. */
  private *clearRecord(io: Io): Steps<number | undefined> {
    const size = yield* this.check(io)
    // At another size the file holds someone else's bytes.
    if (size !== undefined && size === this.recorded) {
      yield* io.write(this.file.fd, this.driver.content.headers[RELEASED], 0)
    }
    this.recorded = undefined
    return size
  }

  /** Reports a loss, or gives the file's size. */
  private *check(io: Io): Steps<number | undefined> {
    const size = yield* this.file.sizeInPlace(io)
    if (size === undefined && held.has(this)) this.request.onLost(`${this.file.path} was removed or replaced`)
    return size
  }

  private *end(io: Io): Steps<void> {
    const { file } = this
    yield* quietly(this.clearRecord(io))
    held.delete(this)
    if (this.removeNote) yield* quietly(this.removeNote(io))
    try {
      // Closing is not enough while a child that another thread is starting has a copy of the descriptor.
      this.driver.kernel.unlock(file)
    } finally {
      yield* io.close(file.fd)
    }
  }
}
