import type { Writable } from 'node:stream'
import {
  AtomicError,
  absolute,
  aCount,
  checkOptions,
  dueTurn,
  isObject,
  type PathLike,
  type Rule,
  runAsync,
  type Steps,
  settle,
} from '@x/core'
import { markCommitted } from './commit/errors.js'
import type { CommitSettings } from './options.js'
import { writeLocked } from './queue/transact.js'
import { writePlainly } from './queue/write.js'
import { WRITE_RULES, type WriteOptions } from './write-file.js'

export interface WriteStreamOptions extends WriteOptions {
  /** How many bytes are buffered before `write()` returns false. */
  highWaterMark?: number | undefined
}

const RULES: Record<keyof WriteStreamOptions, Rule> = {
  ...WRITE_RULES,
  highWaterMark: aCount,
}

/**
 * A stream whose content replaces the file when it ends; 'finish' comes once that is durable. An error
 * or a `destroy()` before then publishes nothing, and 'close' comes once the temporary file has gone.
 */
export function createWriteStream(path: PathLike, given?: WriteStreamOptions | BufferEncoding): Writable {
  const file = absolute(path)
  const options = typeof given === 'string' ? { encoding: given } : given
  checkOptions(options, RULES, file)
  const { highWaterMark, signal, encoding, ...settings } = options ?? {}
  const feed = new Feed()
  const destroyed = new AbortController()
  const state: CommitSettings['stream'] = { isOpen: true }

  const written = runAsync(
    (settings.lock ? writeLocked : writePlainly)(
      file,
      (append) => feed.drain(append, destroyed.signal),
      { ...settings, stream: state, signal: destroyed.signal },
      false,
    ),
  )
  const stream = new (process.getBuiltinModule('node:stream').Writable)({
    highWaterMark,
    signal,
    defaultEncoding: encoding,
    write: (bytes: Buffer, _, done) => feed.put({ bytes, done }),
    writev: (pieces, done) => feed.put({ bytes: Buffer.concat(pieces.map(({ chunk }) => chunk)), done }),
    final: (done) => {
      feed.put('end')
      written.then(() => done(), done)
    },
    destroy: (error, done) => {
      destroyed.abort(error ?? destroyedError(file))
      feed.wake()
      written.then(
        // Too late to stop it, so the error must not be taken to mean that the old file stands.
        () => done(isObject(error) ? (markCommitted(error) as Error) : error),
        (failure) => {
          feed.fail(failure)
          done(failure?.committed ? failure : error)
        },
      )
    },
  })
  const { end } = stream
  // It takes its place in call order here: `final` comes only once the buffer has drained.
  stream.end = (...args: unknown[]) => {
    if (state.isOpen) state.onEnd?.()
    state.isOpen = false
    return Reflect.apply(end, stream, args)
  }
  written.catch((error) => stream.destroy(error))
  return stream
}

function destroyedError(path: string): Error {
  const message = `The stream to ${path} was destroyed, so nothing was published. Call end() to publish.`
  return new AtomicError('ERR_STREAM_DESTROYED', path, message)
}

interface Piece {
  bytes: Uint8Array
  done(error?: Error): void
}

/** Passes pieces from a stream, which offers one at a time, to the steps that write them. */
class Feed {
  private next: Piece | 'end' | undefined
  wake: () => void = () => {}

  put(next: Piece | 'end'): void {
    this.next = next
    this.wake()
  }

  *drain(append: (bytes: Uint8Array) => Steps<void>, signal: AbortSignal): Steps<void> {
    for (;;) {
      signal.throwIfAborted()
      const { next } = this
      if (next === 'end') return
      if (next) {
        yield* append(next.bytes)
        yield* settle(dueTurn())
        this.next = undefined
        next.done()
      } else {
        yield new Promise<void>((resolve) => {
          this.wake = resolve
        })
      }
    }
  }

  /** Answers the write that was under way, if any. */
  fail(error: Error): void {
    const { next } = this
    this.next = undefined
    if (typeof next === 'object') next.done(error)
  }
}
