import type { Stats } from 'node:fs'
import { fs, giveToSudoUser, type Steps } from '@x/core'
import { changedError, markCommitted } from '../commit/errors.js'
import { refuseIrregular, type Target } from '../commit/target.js'

const NEWLINE = 10
const PIECE_BYTES = 64 * 1024
/** A longer last line is no record of ours, whole or torn. */
const LONGEST_LINE = 64 * 1024 * 1024

/** A file that is open for appending. `close` is always called. */
export class LogFile {
  private constructor(
    readonly target: Target,
    readonly fd: number,
    readonly stats: Stats,
  ) {}

  static *open(target: Target): Steps<LogFile> {
    const { io, path, settings } = target
    const { O_RDWR, O_APPEND, O_CREAT, O_NOFOLLOW = 0 } = fs.constants
    const fd = yield* io.open(
      path,
      O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW,
      settings.mode ?? settings.newMode ?? 0o666,
    )
    try {
      const stats = yield* io.fstat(fd)
      if (!stats.isFile()) refuseIrregular(stats, path)
      if (!target.prior) yield* giveToSudoUser(io, path)
      if (settings.mode !== undefined && (stats.mode ^ settings.mode) & 0o7777)
        yield* io.fchmod(fd, settings.mode & 0o7777)
      return new LogFile(target, fd, stats)
    } catch (error) {
      yield* io.close(fd)
      throw error
    }
  }

  /** When it was opened. */
  get size(): number {
    return this.stats.size
  }

  /** Whether a new line can begin at the end. A last line for which `isTorn` holds is first blanked, so that it can. */
  *endsLine(isTorn: ((line: Buffer) => boolean) | undefined): Steps<boolean> {
    if (this.size === 0 || (yield* this.#readBack(this.size, 1))[0] === NEWLINE) return true
    const line = isTorn && (yield* this.#lastLine())
    if (!line || !isTorn(line)) return false
    // Unlike a cut, this harms no later record however late it comes.
    yield* this.#inPlace((fd) =>
      this.target.io.write(fd, Buffer.alloc(line.length, ' '), this.size - line.length),
    )
    // A power cut must not keep the next record and lose the blanks before it.
    if (this.target.settings.fsync !== false) yield* this.target.io.fsync(this.fd)
    return true
  }

  /** Writes `records`, which is `pieces` joined. After an error, cuts off the piece that is not whole. */
  *append(pieces: readonly Buffer[], records: Buffer): Steps<{ count: number; error?: unknown }> {
    const { io } = this.target
    try {
      yield* io.write(this.fd, records, 'end')
      return { count: pieces.length }
    } catch (error) {
      try {
        const { size } = yield* io.fstat(this.fd)
        let [count, end] = [0, this.size]
        for (; count < pieces.length && end + (pieces[count] as Buffer).length <= size; count++)
          end += (pieces[count] as Buffer).length
        if (size > end) yield* this.#cut(end, size, records)
        return { count, error }
      } catch {
        throw markCommitted(error, 'unknown')
      }
    }
  }

  close(): Steps<void> {
    return this.target.io.close(this.fd)
  }

  /** Only our own bytes are cut, in case the lock has failed and someone else has appended. */
  *#cut(end: number, size: number, records: Buffer): Steps<void> {
    const { io } = this.target
    const tail = yield* this.#readBack(size, size - this.size)
    if (!tail.equals(records.subarray(0, tail.length))) throw new Error('The file does not end in our bytes')
    yield* this.#inPlace((fd) => io.ftruncate(fd, end))
  }

  /** Our own descriptor can only append, so this opens the same file again. */
  *#inPlace(change: (fd: number) => Steps<void>): Steps<void> {
    const { io, path } = this.target
    const fd = yield* io.open(path, fs.constants.O_WRONLY | (fs.constants.O_NOFOLLOW ?? 0))
    try {
      if ((yield* io.fstat(fd)).ino !== this.stats.ino) throw changedError(path)
      yield* change(fd)
    } finally {
      yield* io.close(fd)
    }
  }

  *#lastLine(): Steps<Buffer | undefined> {
    const pieces: Buffer[] = []
    for (let end = this.size; end > 0; end -= PIECE_BYTES) {
      if (this.size - end >= LONGEST_LINE) return undefined
      const piece = yield* this.#readBack(end, Math.min(end, PIECE_BYTES))
      const start = piece.lastIndexOf(NEWLINE) + 1
      pieces.unshift(piece.subarray(start))
      if (start > 0) break
    }
    return Buffer.concat(pieces)
  }

  *#readBack(end: number, length: number): Steps<Buffer> {
    const bytes = Buffer.alloc(length)
    yield* this.target.io.read(this.fd, bytes, end - length)
    return bytes
  }
}
