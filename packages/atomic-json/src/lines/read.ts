import type { BigIntStats } from 'node:fs'
import {
  type Io,
  ioFor,
  locate,
  platform,
  READ_PLAINLY,
  runAsync,
  runSync,
  type Steps,
  systemError,
  tolerate,
} from '@x/core'
import { JsonError, sizeError } from '../errors.js'
import type { Settings } from '../options.js'
import { parseWith } from '../schema.js'
import { changesOf } from '../watch/changes.js'
import { cursorOf, type Position, positionOf } from './cursor.js'
import { lineEnd, NEWLINE, parseLine } from './line.js'

export interface ReadLinesOptions {
  /** Waits at the end for more records, until the loop is left or `signal` aborts. */
  follow?: boolean | undefined
  /** Ends the reading, which then throws the signal's reason. */
  signal?: AbortSignal | undefined
  /** Gets the error for each line that is too long, does not parse or breaks the schema, which is then passed over. */
  onError?: ((error: Error) => void) | undefined
  /** Called when the log has been compacted, replaced or emptied, before it is read again from its start. */
  onRestart?: (() => void) | undefined
}

export interface EntriesOptions extends ReadLinesOptions {
  /** Begins after the record that came with this cursor, or with `'end'` after all that is there at the call. */
  from?: string | undefined
}

interface OpenLog {
  io: Io
  fd: number
  stats: BigIntStats
}

const PIECE_BYTES = 64 * 1024
const TAIL_BYTES = 1024
const start = (): Position => ({ offset: 0, line: 0, tail: Buffer.alloc(0) })

export class LogReader {
  #at = start()
  /** Whether the position is inside a line that is too long, and has been reported. */
  #isSkipping = false

  constructor(
    private readonly settings: Settings,
    private readonly options: EntriesOptions,
    private readonly givesCursors: boolean,
  ) {
    // Blocking, this once, so that whatever the caller appends next counts as new.
    if (options.from === 'end') this.#at = runSync(endOf(settings))
  }

  async *records(): AsyncGenerator<unknown, void> {
    const { path } = this.settings
    const { follow, signal = this.settings.signal, from } = this.options
    let cursor = from === 'end' ? undefined : from
    const held: OpenLog[] = []
    const closeOldest = async (): Promise<void> => {
      const log = held.shift()
      if (log) await runAsync(log.io.close(log.fd))
    }
    try {
      for await (const _ of follow ? changesOf(path, signal) : ['once']) {
        signal?.throwIfAborted()
        const [previous] = held
        const log = await runAsync(open(path, false))
        if (log) held.push(log)
        if (cursor) await this.#resume(cursor, log)
        cursor = undefined
        // What was appended just before a compaction may be only in the file that it replaced.
        if (previous) yield* this.#drain(previous, signal)
        if (previous) await closeOldest()
        if (!log) continue
        const { ino, dev } = this.#at.file ?? log.stats
        if (ino !== log.stats.ino || dev !== log.stats.dev) this.#restart()
        yield* this.#drain(log, signal)
        if (!platform().replacesOpenFiles) await closeOldest()
      }
    } finally {
      while (held.length > 0) await closeOldest()
    }
  }

  async #resume(cursor: string, log: OpenLog | undefined): Promise<void> {
    const { path } = this.settings
    const found = log && (await positionOf(cursor, log.stats, (...range) => runAsync(read(log, ...range))))
    if (found) this.#at = found
    else if (this.options.onRestart) this.#restart()
    else {
      const advice = 'Read it from its start, or pass onRestart to have that done'
      const message = `${path} has been compacted, replaced or emptied since this cursor was made. ${advice}.`
      throw new JsonError('EJSONCURSOR', path, message)
    }
  }

  #restart(): void {
    this.#at = start()
    this.#isSkipping = false
    this.options.onRestart?.()
  }

  /** Gives the records up to the file's present end. Half a line is read again later, as it may be replaced. */
  async *#drain(log: OpenLog, signal: AbortSignal | undefined): AsyncGenerator<unknown, void> {
    const { path, maxBytes, schema } = this.settings
    const { onError } = this.options
    const { size } = await runAsync(log.io.fstat(log.fd))
    for (let length = PIECE_BYTES; ; ) {
      const at = Object.assign(this.#at, { file: log.stats })
      // One read has both the new bytes and the proof that they follow the old ones.
      const known = at.tail.length
      const wanted = Math.min(length, Math.max(size - at.offset, 0))
      const piece = await runAsync(read(log, at.offset - known, known + wanted))
      if (!at.tail.equals(piece.subarray(0, known))) {
        this.#restart()
        continue
      }
      const isLast = piece.length < known + length || at.offset + wanted === size
      let from = known
      for (let end = 0; from < piece.length; from = end) {
        end = lineEnd(piece, from, isLast, path)
        const isTooLong = this.#isSkipping || (end === known && piece.length - known > maxBytes && !isLast)
        if (end === from && !isTooLong) break
        if (end === from) end = piece.length
        signal?.throwIfAborted()
        let output: { record: unknown } | undefined
        try {
          if (isTooLong && !this.#isSkipping) throw sizeError(path, maxBytes)
          const [, found] = isTooLong ? [] : parseLine(piece.subarray(from, end), at.line + 1, this.settings)
          const where = `Line ${at.line + 1} of`
          if (found !== undefined)
            output = { record: schema ? await runAsync(parseWith(schema, found, path, false, where)) : found }
        } catch (error) {
          if (!onError) throw error
          onError(error as Error)
        }
        if (piece[end - 1] === NEWLINE) at.line++
        this.#isSkipping = isTooLong && piece[end - 1] !== NEWLINE
        at.offset += end - from
        at.tail = piece.subarray(Math.max(Math.min(isTooLong ? end : from, end - TAIL_BYTES), 0), end)
        if (output) yield this.givesCursors ? { ...output, cursor: cursorOf(at, log.stats) } : output.record
      }
      if (isLast) return
      length = from === known ? Math.min(length * 2, maxBytes + 1) : PIECE_BYTES
    }
  }
}

/** Just past the log's last whole line. Lines are counted from there. */
function* endOf({ path, maxBytes }: Settings): Steps<Position> {
  const log = yield* open(path, true)
  if (!log) return start()
  try {
    const size = Number(log.stats.size)
    for (let length = PIECE_BYTES; ; length = Math.min(length * 2, maxBytes + 1)) {
      const from = Math.max(size - length, 0)
      const piece = yield* read(log, from, size - from)
      const last = piece.lastIndexOf(NEWLINE) + 1
      if (last === 0 && from > 0 && length > maxBytes) throw sizeError(path, maxBytes)
      if (last === 0 && from > 0) continue
      const end = lineEnd(piece, last, true, path)
      return { offset: from + end, line: 0, tail: piece.subarray(0, end), file: log.stats }
    }
  } finally {
    yield* log.io.close(log.fd)
  }
}

function* read({ io, fd }: OpenLog, position: number, length: number): Steps<Buffer> {
  const buffer = Buffer.allocUnsafe(length)
  return buffer.subarray(0, yield* ioFor(io.sync, false).read(fd, buffer, position))
}

function* open(file: string, sync: boolean): Steps<OpenLog | undefined> {
  const { io, path } = yield* locate(file, sync)
  const fd = yield* tolerate(io.open(path, READ_PLAINLY), 'ENOENT')
  if (fd === undefined) return undefined
  try {
    const stats = yield* io.fstatExact(fd)
    if (stats.isFile()) return { io, fd, stats }
    throw systemError(stats.isDirectory() ? 'EISDIR' : 'EINVAL', file, 'is not a regular file.')
  } catch (error) {
    yield* io.close(fd)
    throw error
  }
}
