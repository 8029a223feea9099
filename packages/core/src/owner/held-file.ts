import type { BigIntStats } from 'node:fs'
import { type Io, NOT_PERMITTED } from '../io.js'
import { quietly, retryOnce, runAsync, type Steps, tolerate } from '../steps.js'
import { clock, timers } from '../time.js'

/** Anyone can read who holds a lock, and the lack of write bits marks even an empty file as ours. */
const MODE = 0o444
const SLOWEST_BEAT_MS = 1000

/**
 * A file that says "this thread holds something": a lock file, a claim, a reader's or a permit's entry.
 *
 * - created: it is open, and holds our record. It stays open, so that its inode number stays ours.
 * - kept: a timer renews its mtime, and reports once if the path stops naming it.
 * - removed: it is closed, and unlinked unless the path had become someone else's.
 */
export class HeldFile {
  private renewedAt = clock()
  private file: BigIntStats | undefined
  private written = false
  private timer: NodeJS.Timeout | undefined
  private beating = false
  private leaving = false
  private removed = false
  private onLost: ((reason: string) => void) | undefined

  /** `disarm` stops anyone who has already judged the file stale from acting on that. */
  constructor(
    public path: string,
    private readonly fd: number,
    private readonly lease: number,
    private readonly disarm?: (io: Io) => Steps<unknown>,
  ) {}

  static open(io: Io, path: string): Steps<number> {
    return io.open(path, 'wx', MODE)
  }

  /** Writes the record. If that fails, the file is removed. */
  *fill(io: Io, record: Buffer): Steps<void> {
    try {
      this.file = yield* io.fstatExact(this.fd)
      if ((Number(this.file.mode) & 0o777) !== MODE)
        yield* tolerate(io.fchmod(this.fd, MODE), ...NOT_PERMITTED)
      yield* io.write(this.fd, record, 0)
      // A network disk shows others nothing until it is flushed.
      if (!io.local) yield* io.fsync(this.fd)
      this.written = true
    } catch (error) {
      yield* quietly(this.abandon(io))
      throw error
    }
  }

  *isInPlace(io: Io, path = this.path): Steps<boolean> {
    this.file ??= yield* io.fstatExact(this.fd)
    return yield* io.sameFile(path, this.file)
  }

  /** Starts the heartbeat, which keeps no process alive. */
  keep(io: Io, onLost: (reason: string) => void): void {
    this.onLost = onLost
    const beat = (): void => void runAsync(this.beat(io.as(false)))
    this.timer = timers()
      .setInterval(beat, Math.min(this.lease / 4, SLOWEST_BEAT_MS))
      .unref()
  }

  /** Whether it is still ours, for at least half a lease from now. Reports a loss. */
  *verify(io: Io): Steps<boolean> {
    if (clock() - this.renewedAt > this.lease / 2) yield* this.renew(io)
    return (yield* this.isInPlace(io)) || this.lose()
  }

  /** With `forfeit` the file stays, stale, as if we had died: the next holder is told that it recovered. */
  *remove(io: Io, forfeit = false): Steps<void> {
    timers().clearInterval(this.timer)
    this.leaving = true
    try {
      yield* forfeit ? this.spoil(io) : retryOnce(() => this.unlink(io))
    } catch (error) {
      yield* quietly(this.spoil(io))
      throw error
    } finally {
      this.onLost = undefined
      this.removed = true
      if (!this.beating) yield* io.close(this.fd)
    }
  }

  /** Removes a file that never came to hold anything, and that others may have judged stale meanwhile. */
  *abandon(io: Io): Steps<void> {
    this.renewedAt = Number.NEGATIVE_INFINITY
    yield* this.remove(io)
  }

  private lose(): false {
    timers().clearInterval(this.timer)
    this.onLost?.(`${this.path} was removed or taken over`)
    return false
  }

  /** An old, empty lock file is stale, though its owner lives on. */
  private *spoil(io: Io): Steps<void> {
    yield* io.ftruncate(this.fd, 0)
    yield* io.futimes(this.fd, 1)
  }

  private *unlink(io: Io): Steps<void> {
    if (yield* this.verify(io)) yield* io.unlink(this.path)
  }

  /** Writing, unlike utimes, stamps the file by the disk's clock. Neither form needs new space. */
  private *renew(io: Io): Steps<void> {
    const began = clock()
    if (this.written) yield* quietly(io.write(this.fd, Buffer.from('{'), 0))
    else yield* io.ftruncate(this.fd, 0)
    if (!io.local) yield* io.fsync(this.fd)
    if (this.disarm) yield* this.disarm(io)
    this.renewedAt = began
  }

  /** A failed beat proves nothing, and the next one tries again. */
  private *beat(io: Io): Steps<void> {
    if (this.beating) return
    this.beating = true
    yield* quietly(this.renew(io))
    // In the thread pool, the answer can be about our own unlink.
    if ((yield* quietly(this.isInPlace(io))) === false && !this.leaving) this.lose()
    this.beating = false
    // Closing under a write in the thread pool could send that write to whichever file is opened next.
    if (this.removed) yield* io.close(this.fd)
  }
}
