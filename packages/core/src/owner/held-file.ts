import type { BigIntStats } from 'node:fs'
import { explain } from '../errors.js'
import { fs } from '../fs.js'
import { type Io, NOT_PERMITTED } from '../io.js'
import { platform } from '../platform/index.js'
import type { SideDirectory } from '../side/side-directory.js'
import { quietly, retryOnce, runAsync, runSync, type Steps, settle, tolerate } from '../steps.js'
import { clock, timers, wallClock } from '../time.js'
import { PID_EPOCH, withInode } from './owned-file.js'
import { canListen, listen } from './socket.js'

/** Anyone can read who holds a lock, and the lack of write bits marks even an empty file as ours. */
const MODE = 0o444
/** A hold that ends before its first beat pays for no socket. */
const FIRST_BEAT_MS = 50
const SLOWEST_BEAT_MS = 1000

/** Whether this runtime passes the platform's `holdFlags` on. */
let flagsWork: boolean | undefined

/**
 * A file that says "this thread holds something": a lock file, a claim, a reader's or a permit's entry.
 *
 * - created: it is open and empty. It stays open, so that its inode stays ours and the kernel can vouch for us.
 * - filled: it holds our record. Once it is kept, a timer renews its mtime and reports if it is lost.
 * - leaving: it is being unlinked, unless the path has become someone else's.
 * - removed: it is closed, or will be when the beat that is under way ends.
 */
export class HeldFile {
  #state: 'created' | 'filled' | 'leaving' | 'removed' = 'created'
  #hasRecord = false
  #isBeating = false
  #renewedAt = clock()
  /** How far the disk's clock is ahead of ours. */
  #skew = 0
  #file: BigIntStats | undefined
  #timer: NodeJS.Timeout | undefined
  #onLost: ((reason: string) => void) | undefined
  #side: SideDirectory | undefined
  #stopListening: (() => void) | undefined
  readonly #fd: number
  readonly #lease: number
  readonly #disarm: ((io: Io) => Steps<unknown>) | undefined

  /** `disarm` stops anyone who has already judged the file stale from acting on that. */
  constructor(
    public path: string,
    fd: number,
    lease: number,
    disarm?: (io: Io) => Steps<unknown>,
  ) {
    this.#fd = fd
    this.#lease = lease
    this.#disarm = disarm
  }

  static open(io: Io, path: string): Steps<number> {
    const { O_WRONLY, O_CREAT, O_EXCL } = fs.constants
    const { holdFlags } = platform()
    return io.open(path, io.local && holdFlags ? O_WRONLY | O_CREAT | O_EXCL | holdFlags : 'wx', MODE)
  }

  /** Writes the record, which is one line of JSON. If that fails, the file is removed. */
  *fill(io: Io, record: Buffer): Steps<void> {
    try {
      const stats = yield* io.fstatExact(this.#fd)
      this.#file = stats
      if (!io.local) this.#skew = Number(stats.mtimeMs) - wallClock()
      if ((Number(stats.mode) & 0o777) !== MODE) yield* tolerate(io.fchmod(this.#fd, MODE), ...NOT_PERMITTED)
      // A record that names its inode promises that the kernel knows of the hold.
      let isKnown = io.local
      if (isKnown && platform().holdFlags) {
        const asking = platform().isHeld?.(io, { path: this.path, stats, pid: process.pid })
        flagsWork ||= asking && (yield* asking)
        isKnown = flagsWork === true
      }
      yield* io.write(this.#fd, isKnown ? withInode(record, stats.ino) : record, 0)
      yield* this.#flush(io)
      this.#hasRecord = true
      this.#state = 'filled'
    } catch (error) {
      yield* quietly(this.abandon(io))
      // An error from a descriptor names no file.
      Reflect.set(Object(error), 'path', this.path)
      throw explain(error, `Could not write ${this.path}.`)
    }
  }

  *isInPlace(io: Io, path = this.path): Steps<boolean> {
    if (this.#file && (yield* io.sameFile(path, this.#file))) return true
    // On FAT a file's number changes when it is first written to, or renamed.
    this.#file = yield* io.fstatExact(this.#fd)
    return yield* io.sameFile(path, this.#file)
  }

  /** Starts the heartbeat, which keeps no process alive. A hold that lasts also listens in `side`. */
  keep(io: Io, onLost: (reason: string) => void, side?: SideDirectory): void {
    this.#onLost = onLost
    this.#side = side
    const period = Math.min(this.#lease / 4, SLOWEST_BEAT_MS)
    const beat = (): void => {
      this.#timer = timers().setTimeout(beat, period).unref()
      void runAsync(this.#beat(io.as(false)))
    }
    const first = side && canListen(io) ? Math.min(FIRST_BEAT_MS, period) : period
    this.#timer = timers().setTimeout(beat, first).unref()
  }

  /** Whether it is still ours, for at least half a lease from now. Reports a loss. */
  *verify(io: Io): Steps<boolean> {
    if (clock() - this.#renewedAt > this.#lease / 2) yield* this.#renew(io)
    return (yield* this.isInPlace(io)) || this.#lose()
  }

  remove(io: Io): Steps<void> {
    return this.#leave(
      io,
      retryOnce(() => this.#unlink(io)),
    )
  }

  /** Leaves the file in place and stale, as if we had died: the next holder is told that it recovered. */
  forfeit(io: Io): Steps<void> {
    return this.#leave(io, this.#spoil(io))
  }

  /** Removes a file that never came to hold anything, and that others may have judged stale meanwhile. */
  abandon(io: Io): Steps<void> {
    this.#renewedAt = Number.NEGATIVE_INFINITY
    return this.remove(io)
  }

  *#leave(io: Io, leaving: Steps<void>): Steps<void> {
    timers().clearTimeout(this.#timer)
    this.#state = 'leaving'
    try {
      yield* leaving
    } catch (error) {
      yield* quietly(this.#spoil(io))
      throw error
    } finally {
      this.#onLost = undefined
      this.#state = 'removed'
      if (!this.#isBeating) yield* io.close(this.#fd)
      const stop = this.#stopListening
      if (stop && this.#side) {
        yield* quietly(retryOnce(() => settle(stop())))
        yield* this.#side.tidy(io)
      }
    }
  }

  #lose(): false {
    timers().clearTimeout(this.#timer)
    this.#onLost?.(`${this.path} was removed or taken over`)
    return false
  }

  /** An old, empty lock file is stale, though its owner lives on. */
  *#spoil(io: Io): Steps<void> {
    yield* io.ftruncate(this.#fd, 0)
    yield* io.futimes(this.#fd, 1)
  }

  *#unlink(io: Io): Steps<void> {
    if (yield* this.verify(io)) yield* io.unlink(this.path)
  }

  /** Needs no new space on the disk. */
  *#renew(io: Io): Steps<void> {
    const began = clock()
    const now = (wallClock() + this.#skew) / 1000
    if (this.#hasRecord) {
      // A write stamps the file by the disk's own clock, but on Samba only the first through each handle.
      if (!io.local) yield* quietly(io.futimes(this.#fd, now))
      yield* quietly(io.write(this.#fd, Buffer.from('{'), 0))
    } else {
      // A file that names nobody would be taken over during a pause, and our unlink would hit our successor's.
      yield* io.ftruncate(this.#fd, 0)
      yield* io.futimes(this.#fd, now, PID_EPOCH + process.pid)
    }
    yield* this.#flush(io)
    if (this.#disarm) yield* this.#disarm(io)
    this.#renewedAt = began
  }

  /** A network disk shows others nothing until it is flushed. */
  *#flush(io: Io): Steps<void> {
    if (!io.local) yield* tolerate(io.fsync(this.#fd), 'ERR_ACCESS_DENIED')
  }

  /** A failed beat proves nothing, and the next one tries again. */
  *#beat(io: Io): Steps<void> {
    if (this.#isBeating) return
    this.#isBeating = true
    this.#listen(io.as(true))
    yield* quietly(this.#renew(io))
    // In the thread pool, the answer can be about our own unlink.
    if ((yield* quietly(this.isInPlace(io))) === false && this.#state === 'filled') this.#lose()
    this.#isBeating = false
    // Closing under a write in the thread pool could send that write to whichever file is opened next.
    if (this.#state === 'removed') yield* io.close(this.#fd)
  }

  /** It blocks, so that no release can come in the middle. One that fails is not tried again. */
  #listen(io: Io): void {
    const side = this.#side
    if (!side || this.#stopListening || !canListen(io)) return
    const adding = side.add(io, () => settle(listen(side.path, this.#lease)))
    this.#stopListening = runSync(quietly(adding))
    if (!this.#stopListening) this.#side = undefined
  }
}
