import { drive, type Io, ioFor, quietly, runAsync, runSync, type Steps, timers } from '@x/core'
import type { Grant, LockRequest } from '../../backend.js'
import { HELD, NOTED, RELEASED, type State } from './content.js'
import type { KernelFile } from './file.js'
import { clearNotes, leaveNote, type RemoveNote } from './notes.js'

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
  readonly downgrade: Grant['downgrade']
  /** The length of the record that we wrote, if we did. */
  private recorded: number | undefined
  private removeNote: RemoveNote | undefined
  private checking = false

  constructor(
    private readonly file: KernelFile,
    private readonly request: LockRequest,
    private readonly io: Io,
  ) {
    if (file.kernel.downgrade) this.downgrade = (sync) => drive(this.share(ioFor(sync, io.local)))
  }

  /** `state` and `size` are the file's, as found under the lock. */
  *begin(state: State | undefined, size: number): Steps<void> {
    this.recovered = state === HELD
    if (!this.file.unwritable) {
      if (this.request.mode === 'shared') yield* quietly(this.recordShared(this.io, state))
      else yield* quietly(this.recordExclusive(state, size))
    }
    held.add(this)
    checker ??= timers().setInterval(checkAll, CHECK_MS).unref()
  }

  release(sync: boolean, unused = false): void | Promise<void> {
    return drive(this.end(ioFor(sync, this.io.local), unused))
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

  private *recordExclusive(state: State | undefined, size: number): Steps<void> {
    const { io, file } = this
    const { label } = this.request
    if (state === NOTED) yield* quietly(clearNotes(io, file.path))
    if (label !== undefined || file.kernel.alwaysRecords) {
      const record = file.kernel.content.record(label, size)
      yield* io.write(file.fd, record, 0)
      this.recorded = record.length
    } else if (state !== RELEASED) yield* file.writeState(io, RELEASED)
  }

  private *recordShared(io: Io, state: State | undefined): Steps<void> {
    const { file } = this
    const { label } = this.request
    if (state === HELD || (label !== undefined && state !== NOTED)) yield* quietly(file.writeState(io, NOTED))
    if (label !== undefined) this.removeNote = yield* leaveNote(io, file.path, file.kernel.name, label)
  }

  /** The record goes first: a sharer that found it would take us for dead. */
  private *share(io: Io): Steps<void> {
    const { file, request } = this
    yield* quietly(this.clearRecord(io))
    if (!file.kernel.downgrade?.(file)) return request.onLost(`${file.path} could not be shared`)
    if (!file.unwritable) yield* quietly(this.recordShared(io, RELEASED))
  }

  /** Reports a loss. */
  private *clearRecord(io: Io): Steps<void> {
    const size = yield* this.check(io)
    // At another size the file holds someone else's bytes.
    if (size !== undefined && size === this.recorded) yield* this.file.writeState(io, RELEASED)
    this.recorded = undefined
  }

  /** Reports a loss, or gives the file's size. */
  private *check(io: Io): Steps<number | undefined> {
    const size = yield* this.file.sizeInPlace(io)
    if (size === undefined && held.has(this)) this.request.onLost(`${this.file.path} was removed or replaced`)
    return size
  }

  /** Lets the next holder hear of the death that our caller never did. */
  private *passOnRecovery(io: Io): Steps<void> {
    const { file } = this
    const size = yield* file.sizeInPlace(io)
    if (size && (yield* file.readState(io)))
      yield* io.write(file.fd, file.kernel.content.nameless(HELD, size), 0)
  }

  private *end(io: Io, unused: boolean): Steps<void> {
    const { file } = this
    yield* quietly(this.clearRecord(io))
    held.delete(this)
    if (unused && this.recovered) yield* quietly(this.passOnRecovery(io))
    if (this.removeNote) yield* quietly(this.removeNote(io))
    try {
      // Closing is not enough while a child that another thread is starting has a copy of the descriptor.
      file.kernel.unlock(file)
    } finally {
      yield* io.close(file.fd)
    }
  }
}
