import { clock, codeOf, type Io, runAsync, STICKY, type Steps, systemError, timers } from '@x/core'
import type { HeldFile } from '../../side/held-file.js'
import type { Disk, Seen } from './disk.js'

export interface Timing {
  stale: number
  update: number
}

const RETRY_MS = 1000

/**
 * Ours are sticky, which means nothing for an empty directory, and which proper-lockfile's never are. A
 * network disk may show every directory with one mode.
 */
export function isMarked(io: Io, directory: Seen): boolean {
  return io.local && (directory.mode & STICKY) !== 0
}

/**
 * One hold of proper-lockfile's lock. It touches and removes no directory but the one that it made.
 *
 * - held: `made` describes the directory as of the last renewal.
 * - lost: that has been reported, and nothing is renewed. The owner file is still ours.
 * - released: the owner file is gone too.
 */
export class HeldDirectory {
  private state: 'held' | 'lost' | 'released' = 'held'
  private renewedAt = clock()
  private renewal: Promise<void> | undefined
  /** A touch has begun, and `made` does not show it yet. */
  private touching = false
  private timer: NodeJS.Timeout | undefined
  /** Is given the error that showed the loss, if there was one. */
  private onLost: ((cause?: unknown) => void) | undefined

  constructor(
    readonly path: string,
    private made: Seen,
    readonly owner: HeldFile | undefined,
    readonly recovered: boolean,
  ) {}

  /** Starts the renewals, which keep no process alive. The caller starts those of the owner file. */
  keep(disk: Disk, timing: Timing, onLost: (cause?: unknown) => void): void {
    this.onLost = onLost
    this.schedule(disk, timing, timing.update)
  }

  /** Whether it is still ours. Reports a loss. */
  *verify(disk: Disk): Steps<boolean> {
    const found = yield* disk.look(this.path)
    return this.isOurs(found) || this.lose(found ? undefined : systemError('ENOENT', this.path, 'is gone.'))
  }

  /** Gives the lock up if a renewal hangs, and others may by now take it for stale. */
  loseIfStalled(stale: number): void {
    if (this.renewal && clock() - this.renewedAt > stale) this.lose()
  }

  /** After a loss it only frees the owner file, and touches no disk that may hang. `unused` is as for a grant. */
  *release(disk: Disk, unused = false): Steps<void> {
    const { io } = disk
    try {
      if (this.renewal && this.state === 'held' && !disk.sync) yield this.renewal
      timers().clearTimeout(this.timer)
      if (this.state === 'held' && !((yield* this.mayRemove(disk)) && (yield* disk.remove(this.path))))
        this.lose()
    } finally {
      this.state = 'released'
      if (io && this.owner) yield* this.owner.remove(io, unused && this.recovered)
    }
  }

  /** A file that came and went has changed the mtime, but nobody else marks a directory while we are the owner. */
  private *mayRemove({ io, look }: Disk): Steps<boolean> {
    const found = yield* look(this.path)
    if (this.isOurs(found)) return true
    if (!io || !this.owner || !this.isSame(found) || !isMarked(io, found)) return false
    return yield* this.owner.verify(io)
  }

  private isSame(found: Seen | undefined): found is Seen {
    return found !== undefined && found.ino === this.made.ino && found.mode === this.made.mode
  }

  /**
   * Inode numbers are used again at once, so the heartbeat must agree too, unless we are changing it. A user's
   * `stat` gives it in whole milliseconds.
   */
  private isOurs(found: Seen | undefined): boolean {
    return (
      this.isSame(found) && (Math.round(found.mtimeMs) === Math.round(this.made.mtimeMs) || this.touching)
    )
  }

  private lose(cause?: unknown): false {
    if (this.state !== 'held') return false
    this.state = 'lost'
    timers().clearTimeout(this.timer)
    this.onLost?.(cause)
    return false
  }

  private schedule(disk: Disk, timing: Timing, ms: number): void {
    if (this.state !== 'held') return
    const start = (): void => {
      this.renewal = runAsync(this.renew(disk, timing)).finally(() => {
        this.renewal = undefined
      })
    }
    this.timer = timers().setTimeout(start, ms).unref()
  }

  /** A late renewal does no harm: if the directory is still ours, nobody took it for stale. */
  private *renew(disk: Disk, timing: Timing): Steps<void> {
    try {
      if (!(yield* this.verify(disk)) || this.state !== 'held') return
      this.touching = true
      yield* disk.touch(this.path)
      const found = yield* disk.look(this.path)
      if (this.isSame(found)) this.made = found
      this.renewedAt = clock()
      this.schedule(disk, timing, timing.update)
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || clock() - this.renewedAt > timing.stale) this.lose(error)
      else this.schedule(disk, timing, RETRY_MS)
    } finally {
      this.touching = false
    }
  }
}
