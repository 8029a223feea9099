import type { Writable } from 'node:stream'
import {
  AtomicError,
  absolute,
  aCount,
  checkOptions,
  isObject,
  type PathLike,
  type Rule,
  runAsync,
} from '@x/core'
import { markCommitted } from './commit/errors.js'
import { contentOf } from './content.js'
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
  const { EventEmitter, on } = process.getBuiltinModule('node:events')
  const feed = new EventEmitter()
  const pieces = on(feed, 'piece')
  /** Answers the write that is under way. */
  let answer: ((error?: Error) => void) | undefined
  const destroyed = new AbortController()
  const state: CommitSettings['stream'] = { isOpen: true }

  function put(bytes: Buffer, done: (error?: Error) => void): void {
    answer = (error) => {
      answer = undefined
      done(error)
    }
    feed.emit('piece', bytes)
  }

  async function* drain(): AsyncGenerator<Buffer> {
    for await (const [bytes] of pieces) {
      if (!bytes) return
      yield bytes
      answer?.()
    }
  }

  const all = { ...settings, stream: state, signal: destroyed.signal }
  const write = settings.lock ? writeLocked : writePlainly
  const written = runAsync(write(file, contentOf(drain(), all, false, file), all, false))
  const stream = new (process.getBuiltinModule('node:stream').Writable)({
    highWaterMark,
    signal,
    defaultEncoding: encoding,
    write: (bytes: Buffer, _, done) => put(bytes, done),
    writev: (writes, done) => put(Buffer.concat(writes.map(({ chunk }) => chunk)), done),
    final: (done) => {
      feed.emit('piece')
      written.then(() => done(), done)
    },
    destroy: (error, done) => {
      destroyed.abort(error ?? destroyedError(file))
      written.then(
        // Too late to stop it, so the error must not be taken to mean that the old file stands.
        () => done(isObject(error) ? (markCommitted(error) as Error) : error),
        (failure) => {
          answer?.(failure)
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
