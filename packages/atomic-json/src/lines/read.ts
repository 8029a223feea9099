import type { BigIntStats } from 'node:fs'
import { type Io, locate, platform, READ_PLAINLY, runAsync, type Steps, systemError, tolerate } from '@x/core'
import { sizeError } from '../errors.js'
import type { Settings } from '../options.js'
import { parseWith } from '../schema.js'
import { type Look, PathWatcher } from '../watch/path-watcher.js'
import { isTorn, NEWLINE, parseLine } from './line.js'

export interface ReadLinesOptions {
  /** Waits at the end for more records, until the loop is left or `signal` aborts. */
  follow?: boolean | undefined
  /** Ends the reading, which then throws the signal's reason. */
  signal?: AbortSignal | undefined
  /** Gets the error for each line that does not parse or match the schema, which is then passed over. */
  onError?: ((error: Error) => void) | undefined
  /** Called when a followed log has been compacted or replaced, before it is read again from its start. */
  onRestart?: (() => void) | undefined
}

interface OpenLog {
  io: Io
  fd: number
  stats: BigIntStats
}

const PIECE_BYTES = 64 * 1024

export class LogReader {
  /** Just past the last line that was given, and that line's number. */
  #offset = 0
  #line = 0

  constructor(
    private readonly settings: Settings,
    private readonly options: ReadLinesOptions,
  ) {}

  async *records(): AsyncGenerator<unknown, void> {
    const { follow, signal } = this.options
    const changes = follow ? changesOf(this.settings.path, signal) : undefined
    const held: OpenLog[] = []
    const closeOldest = async (): Promise<void> => {
      const log = held.shift()
      if (log) await runAsync(log.io.close(log.fd))
    }
    let known: BigIntStats | undefined
    try {
      do {
        signal?.throwIfAborted()
        const [previous] = held
        const log = await runAsync(open(this.settings.path))
        if (log) held.push(log)
        // What was appended just before a compaction may be only in the file that it replaced.
        if (previous) yield* this.#drain(previous)
        if (previous) await closeOldest()
        if (!log) continue
        if (known && (known.ino !== log.stats.ino || known.dev !== log.stats.dev)) this.#restart()
        known = log.stats
        yield* this.#drain(log)
        if (!platform().replacesOpenFiles) await closeOldest()
      } while (await changes?.next())
    } finally {
      changes?.stop()
      while (held.length > 0) await closeOldest()
    }
  }

  #restart(): void {
    this.#offset = 0
    this.#line = 0
    this.options.onRestart?.()
  }

  /** Gives the records up to the file's present end. Half a line is read again later, as it may be replaced. */
  async *#drain({ io, fd }: OpenLog): AsyncGenerator<unknown, void> {
    const { path, maxBytes, schema } = this.settings
    const { signal, onError } = this.options
    const { size } = await runAsync(io.fstat(fd))
    if (size < this.#offset) this.#restart()
    for (let length = PIECE_BYTES; this.#offset < size; ) {
      const buffer = Buffer.allocUnsafe(Math.min(length, size - this.#offset))
      const piece = buffer.subarray(0, await runAsync(io.slow.read(fd, buffer, this.#offset)))
      const isLast = piece.length < length || this.#offset + piece.length === size
      let start = 0
      for (
        let end = lineEnd(piece, 0, isLast, path);
        end > start;
        end = lineEnd(piece, start, isLast, path)
      ) {
        signal?.throwIfAborted()
        let output: { value: unknown } | undefined
        try {
          const [, record] = parseLine(piece.subarray(start, end), this.#line + 1, this.settings)
          const where = `Line ${this.#line + 1} of`
          if (record !== undefined)
            output = {
              value: schema ? await runAsync(parseWith(schema, record, path, false, where)) : record,
            }
        } catch (error) {
          if (!onError) throw error
          onError(error as Error)
        }
        if (piece[end - 1] === NEWLINE) this.#line++
        this.#offset += end - start
        start = end
        if (output) yield output.value
      }
      if (isLast) return
      if (start === 0 && length > maxBytes) throw sizeError(path, maxBytes)
      length = start === 0 ? Math.min(length * 2, maxBytes + 1) : PIECE_BYTES
    }
  }
}

/**
 * Just past the line at `start`, or no further than `start` if it is not whole yet. The file's last line needs
 * no line end if it shows where it stops, as an object does and a number does not.
 */
function lineEnd(piece: Buffer, start: number, isLast: boolean, path: string): number {
  const end = piece.indexOf(NEWLINE, start) + 1
  if (end > 0 || !isLast) return end
  const rest = piece.subarray(start)
  return /[[{"]/.test(rest.toString('latin1')) && !isTorn(rest, path) ? piece.length : start
}

function* open(file: string): Steps<OpenLog | undefined> {
  const { io, path } = yield* locate(file, false)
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

/** `next` resolves once the file may have changed since the last time that it did, or `signal` has aborted. */
function changesOf(path: string, signal: AbortSignal | undefined): { next(): Promise<true>; stop(): void } {
  let wake = (): void => {}
  const arm = (): Promise<void> =>
    new Promise((resolve) => {
      wake = resolve
    })
  let changed = arm()
  const onAbort = (): void => {
    watcher.stop()
    wake()
  }
  // biome-ignore lint/correctness/useYield: the reader does its own looking
  const watcher = new PathWatcher(path, function* (): ReturnType<Look> {
    wake()
    return 'done'
  })
  signal?.addEventListener('abort', onAbort)
  return {
    async next() {
      if (!signal?.aborted) await changed
      changed = arm()
      return true
    },
    stop() {
      watcher.stop()
      signal?.removeEventListener('abort', onAbort)
    },
  }
}
