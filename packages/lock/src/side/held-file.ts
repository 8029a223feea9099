import type { BigIntStats } from 'node:fs'
import {
  clock,
  codeOf,
  discard,
  type EntryDirectory,
  explain,
  fs,
  type Io,
  ioFor,
  isSameFile,
  NOT_PERMITTED,
  platform,
  quietly,
  runAsync,
  runSync,
  type Steps,
  settle,
  timers,
  tolerate,
  wallClock,
} from '@x/core'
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
 * - held: it has our record, and stays open, so that its inode stays ours and the kernel can vouch for us. Once
 *   it is kept, a timer renews its mtime and reports if it is lost.
 * - leaving: it is being unlinked or, if the path is no longer ours, made stale wherever it is.
 * - removed: it is closed, or will be when the beat that is under way ends.
 */
export class HeldFile {
  private state: 'held' | 'leaving' | 'removed' = 'held'
  private fd = -1
  private file!: BigIntStats
  private isBeating = false
  private renewedAt = clock()
  /** How far the disk's clock is ahead of ours. */
  private skew = 0
  private timer: NodeJS.Timeout | undefined
  private onLost: ((reason: string) => void) | undefined
  private side: EntryDirectory<string> | undefined
  private stopListening: ((io: Io) => Steps<void>) | undefined

  /** `rivals` can stop anyone who has already judged the file stale from acting on that. */
  constructor(
    public path: string,
    private readonly lease: number,
    private readonly rivals?: { stopClaims(io: Io): Steps<unknown> },
  ) {}

  /** Creates it with this record, which is one line of JSON. If that fails, nothing is left, and it may be tried again. */
  *create(io: Io, record: string): Steps<void> {
    const { path } = this
    this.state = 'held'
    this.fd = -1
    const { holdFlags, isHeld } = platform()
    const { O_WRONLY, O_CREAT, O_EXCL } = fs.constants
    const flags = io.local && holdFlags ? O_WRONLY | O_CREAT | O_EXCL | holdFlags : 'wx'
    for (let tries = 1; this.fd < 0; tries++) {
      try {
        this.fd = yield* io.open(path, flags, MODE)
      } catch (error) {
        if (codeOf(error) !== 'EAGAIN' || tries >= 100) throw error
        // The file is created first and locked second, so it is ours even if another's probe came between.
        yield* io.unlink(path)
      }
    }
    try {
      const stats = yield* io.fstatExact(this.fd)
      const inode = String(stats.ino)
      this.file = stats
      if (!io.local) this.skew = Number(stats.mtimeMs) - wallClock()
      if ((Number(stats.mode) & 0o777) !== MODE) yield* tolerate(io.fchmod(this.fd, MODE), ...NOT_PERMITTED)
      // A record that names its inode promises that the kernel knows of the hold. A copy gives itself away by it.
      if (flags !== 'wx' && isHeld) flagsWork ||= yield* isHeld(io, { path, stats, inode })
      const isKnown = io.local && (flags === 'wx' || flagsWork)
      yield* io.write(
        this.fd,
        Buffer.from(isKnown ? `${record.slice(0, -2)},"inode":"${inode}"}\n` : record),
        0,
      )
      if (!io.local) yield* this.#flush(io)
    } catch (error) {
      yield* quietly(this.abandon(io, { hasRecord: false }))
      // An error from a descriptor names no file.
      Reflect.set(Object(error), 'path', path)
      throw explain(error, `Could not write ${path}.`)
    }
  }

  /** Starts the heartbeat, which keeps no process alive. A hold that lasts also listens in `side`. */
  keep(io: Io, onLost: (reason: string) => void, side?: EntryDirectory<string>): void {
    this.onLost = onLost
    this.side = side
    const period = Math.min(this.lease / 4, SLOWEST_BEAT_MS)
    const beat = (): void => {
      this.timer = timers().setTimeout(beat, period).unref()
      void runAsync(this.#beat(ioFor(false, io.local)))
    }
    this.timer = timers().setTimeout(beat, Math.min(FIRST_BEAT_MS, period)).unref()
  }

  /** Whether it is still ours, for at least half a lease from now. Reports a loss. */
  *verify(io: Io, path = this.path): Steps<boolean> {
    if (clock() - this.renewedAt > this.lease / 2) yield* this.#renew(io)
    if (this.file && isSameFile(yield* io.lstatExact(path), this.file)) return true
    // On FAT a file's number changes when it is first written to, or renamed.
    this.file = yield* io.fstatExact(this.fd)
    if (isSameFile(yield* io.lstatExact(path), this.file)) return true
    // In the thread pool, a beat's answer can be about our own unlink.
    if (io.sync || !this.isBeating || this.state === 'held') this.#lose()
    return false
  }

  /** With `forfeit` it stays, stale as if we had died: the next holder is told that it recovered. */
  *remove(io: Io, forfeit = false): Steps<void> {
    timers().clearTimeout(this.timer)
    this.state = 'leaving'
    let isGone = false
    try {
      isGone = !forfeit && (yield* this.verify(io)) && (yield* io.unlink(this.path))
    } catch {
      // Others wait for as long as it stays, so one fault does not stop this.
      isGone = (yield* this.verify(io)) && (yield* io.unlink(this.path))
    } finally {
      if (!isGone) yield* quietly(this.#makeStale(io))
      this.onLost = undefined
      this.state = 'removed'
      if (!this.isBeating) yield* io.close(this.fd)
      if (this.stopListening) yield* this.stopListening(io)
    }
  }

  /** Removes a file that never came to hold anything, and that others may have judged stale meanwhile. */
  *abandon(io: Io, { hasRecord = true } = {}): Steps<void> {
    if (hasRecord) this.renewedAt = Number.NEGATIVE_INFINITY
    else {
      const now = (wallClock() + this.skew) / 1000
      yield* quietly(io.futimes(this.fd, now, now))
      if (this.rivals) yield* quietly(this.rivals.stopClaims(io))
      this.renewedAt = clock()
    }
    yield* this.remove(io)
  }

  #lose(): void {
    timers().clearTimeout(this.timer)
    this.onLost?.(`${this.path} was removed or taken over`)
  }

  /** An old, empty file is stale, though its owner lives on. */
  *#makeStale(io: Io): Steps<void> {
    yield* io.ftruncate(this.fd, 0)
    yield* io.futimes(this.fd, 1, 1)
  }

  /** Needs no new space on the disk. */
  *#renew(io: Io): Steps<void> {
    const began = clock()
    const now = (wallClock() + this.skew) / 1000
    // A write stamps the file by the disk's own clock, but on Samba only the first through each handle.
    if (!io.local) yield* quietly(io.futimes(this.fd, now, now))
    yield* quietly(io.write(this.fd, Buffer.from('{'), 0))
    if (!io.local) yield* this.#flush(io)
    if (this.rivals) yield* this.rivals.stopClaims(io)
    this.renewedAt = began
  }

  /** A network disk shows others nothing until it is flushed. */
  #flush(io: Io): Steps<unknown> {
    return tolerate(io.fsync(this.fd), 'ERR_ACCESS_DENIED')
  }

  /** A failed beat proves nothing, and the next one tries again. */
  *#beat(io: Io): Steps<void> {
    if (this.isBeating) return
    this.isBeating = true
    this.#listen(ioFor(true, io.local))
    yield* quietly(this.#renew(io))
    yield* quietly(this.verify(io))
    this.isBeating = false
    // Closing under a write in the thread pool could send that write to whichever file is opened next.
    if (this.state === 'removed') yield* io.close(this.fd)
  }

  /** It blocks, so that no release can come in the middle. One that fails is not tried again. */
  #listen(io: Io): void {
    const { side } = this
    if (!side || !canListen(io)) return
    this.side = undefined
    const socket = runSync(quietly(side.add(io, () => settle(listen(side.path, this.lease)))))
    if (!socket) return
    this.stopListening = function* (io) {
      yield* discard(io, socket.path)
      // One that is left stays open, since a closed one would say that this thread is dead.
      if (!(yield* quietly(io.lstat(socket.path)))) socket.close()
      yield* side.tidy(io)
    }
  }
}
