import type { AsyncResource } from 'node:async_hooks'
import { advance, enter, type Line, leave, lineOf, type Place, type Steps, Waiter } from '@x/core'
import type { Handle } from '@x/lock/internal'
import type { CommitSettings } from '../options.js'

export interface FileRequest {
  /** Absolute, as the caller spelled it. */
  path: string
  settings: CommitSettings
}

export type Outcome = { value: unknown } | { error: unknown }

/** How one call gets its lock. A plain write has none, and carries none of this code. */
export interface Locking {
  readonly timeout: number
  readonly signal: AbortSignal | undefined
  readonly isLent: boolean
  isSameAs(other: Locking): boolean
  /** Call it once the call is in its lines, and before it can pass another. */
  prepare(call: Call): Steps<void>
  take(call: Call): Steps<Handle>
  /** Throws a loss of a lent lock that has been reported. */
  check(): void
  /** For a call that waits in its files' lines: its `onWait`, and its error once time has run out. */
  announce(call: Call): Steps<void>
  timedOut(call: Call): Steps<Error>
  /** Whether `later` may start before the calls ahead of it have ended. */
  letsPass(later: Call): boolean
  /** Gives a lent lock back, once the call has its answer. */
  end(): Steps<void>
}

/** One call of a writer, from when it is made until it is answered. Its lock and signal are its first file's. */
export class Call<Work = unknown> extends Waiter {
  /** Once found, one for each of its files. */
  places: Place[] = []
  /** Its files' lines, in which it waits and then works. */
  files: Line[] = []
  readonly path: string
  readonly settings: CommitSettings
  /** What commits it. Calls share a batch only if they share this. */
  perform: unknown
  /** Once it has started: the calls that share its hold of the lock. */
  batch: { current: Call } | undefined
  /** What has come of its own work. It counts only once its commit is durable. */
  outcome: Outcome | undefined
  /** The call of its batch whose change it was given, before that had landed. */
  restsOn: Call | undefined
  answer: Outcome | undefined
  /** What its caller waits for. */
  parked: Promise<void> | undefined
  unpark: (() => void) | undefined
  /** A callback must see its own caller's AsyncLocalStorage, whichever call leads its batch. */
  context: AsyncResource | undefined

  constructor(
    readonly requests: readonly FileRequest[],
    readonly work: Work,
    sync: boolean,
    readonly lock?: Locking,
  ) {
    const { path, settings } = requests[0] as FileRequest
    super(sync, lock?.timeout ?? Number.POSITIVE_INFINITY, [settings.signal, lock?.signal])
    this.path = path
    this.settings = settings
    if (lock?.isLent) this.isNested = this.isEnclosed = true
  }

  /** Settles at its answer or, until it has started, once it is woken. */
  park(): Promise<void> {
    this.parked = new Promise((resolve) => {
      this.unpark = resolve
    })
    return this.parked
  }

  override wake(): void {
    super.wake()
    if (!this.batch) this.unpark?.()
  }

  start(batch: { current: Call }): void {
    this.batch = batch
    for (const line of this.files) {
      line.waiters.delete(this)
      line.working.add(this)
    }
  }

  /** For one that left its lines while it was at work: later calls wait for it again. */
  rejoin(): void {
    if (this.answer || !this.batch) return
    this.files = this.places.map(({ path }) => lineOf(path))
    for (const line of this.files) enter(line, this)
    this.start(this.batch)
  }

  /** Leaves its lines. Of calls that do so together, only the last need `wakeNext`. */
  leave(wakeNext = true): void {
    const { files } = this
    this.files = []
    for (const line of files) {
      leave(line, this)
      if (wakeNext) advance(line)
    }
  }
}
