import { type Awaitable, drive, Entry, type HeldFile, type Io, quietly, runSync, type Steps } from '@x/core'
import type { Grant, LockRequest } from '../../backend.js'
import type { LockSide } from '../../side/lock-side.js'
import { formatRecord } from '../../side/record.js'

/** The grant that a held file stands for: the lock file, a reader's entry or a permit's. */
export class FileGrant implements Grant {
  recovered = false
  readonly #io: Io
  readonly #side: LockSide
  readonly #request: LockRequest
  readonly #lease: number
  #held: HeldFile

  constructor(io: Io, held: HeldFile, side: LockSide, request: LockRequest, lease: number) {
    this.#io = io
    this.#held = held
    this.#side = side
    this.#request = request
    this.#lease = lease
    held.keep(io, request.onLost, side)
  }

  // These are bound, so that a backend that wraps this one can spread the grant.
  readonly release = (sync: boolean, unused?: boolean): Awaitable<void> => {
    const io = this.#io.as(sync)
    const isNews = unused && this.recovered && this.#held.path === this.#request.key
    return drive(isNews ? this.#held.forfeit(io) : this.#held.remove(io))
  }

  readonly verify = (): void => void runSync(this.#held.verify(this.#io.as(true)))

  readonly downgrade = (sync: boolean): Awaitable<void> => drive(this.#downgrade(this.#io.as(sync)));

  /** Registers as a reader while the lock file is still ours, so that whoever takes that next sees us. */
  *#downgrade(io: Io): Steps<void> {
    const side = this.#side
    const lease = this.#lease
    const lockFile = this.#held
    const record = formatRecord('lockfile', 'shared', lease, this.#request.label)
    const reader = yield* side.register(io, Entry.mine(side.path, 'reader', lease), record)
    try {
      if ((yield* reader.verify(io)) && (yield* lockFile.verify(io))) this.#held = reader
      else this.#request.onLost(`${lockFile.path} or its side directory was removed`)
    } finally {
      if (this.#held !== reader) yield* quietly(side.withdraw(io, reader))
    }
    if (this.#held !== reader) return
    reader.keep(io, this.#request.onLost, side)
    // A lock file that cannot be removed is left stale.
    yield* quietly(lockFile.remove(io))
  }
}
