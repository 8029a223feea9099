import { badArgument, dueTurn, isObject, isPromise, quietly, type Steps, settle } from '@x/core'
import type { Content } from './commit/change.js'
import { untilAborted } from './signals.js'

export type Chunk = string | ArrayBufferView
export type DataSync = Chunk | Iterable<Chunk>
/** A readable stream, of Node or of the web, is an async iterable. */
export type Data = DataSync | AsyncIterable<Chunk>

export function isChunk(data: unknown): data is Chunk {
  return typeof data === 'string' || ArrayBuffer.isView(data)
}

export function bytesOf(chunk: Chunk, encoding?: BufferEncoding): Buffer {
  if (typeof chunk === 'string') return Buffer.from(chunk, encoding)
  return Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength)
}

/** Names the kind of a value and never the value, which may be a secret. */
export function kindOf(value: unknown): string {
  return value === null ? 'null' : typeof value
}

export function contentOf(
  data: Exclude<Data, string>,
  { encoding, signal }: { encoding?: BufferEncoding | undefined; signal?: AbortSignal | undefined },
  sync: boolean,
  path: string,
): Content {
  if (ArrayBuffer.isView(data)) return bytesOf(data)
  const source = (isObject(data) || Array.isArray(data) ? data : {}) as Partial<
    Iterable<unknown> & AsyncIterable<unknown>
  >
  const iterate = (sync ? undefined : source[Symbol.asyncIterator]) ?? source[Symbol.iterator]
  if (!iterate) {
    const expected = `a string, a typed array, or ${sync ? 'a sync iterable' : 'an iterable or stream'} of those`
    throw badArgument(`data must be ${expected}; got ${kindOf(data)}`, path)
  }

  return function* (append) {
    const iterator = Reflect.apply(iterate, source, []) as Iterator<unknown>
    const pull = (): Steps<IteratorResult<unknown>> => {
      const next = iterator.next()
      return settle(signal && isPromise(next) ? (untilAborted(next, signal) as never) : next)
    }
    for (let next = yield* pull(); !next.done; next = yield* pull()) {
      try {
        signal?.throwIfAborted()
        if (!isChunk(next.value)) {
          throw badArgument(
            `Each piece of data must be a string or a typed array; got ${kindOf(next.value)}`,
            path,
          )
        }
        yield* append(bytesOf(next.value, encoding))
        if (!sync) yield* settle(dueTurn())
      } catch (error) {
        yield* quietly(stop(iterator))
        throw error
      }
    }
  }
}

function* stop(iterator: Iterator<unknown>): Steps<void> {
  yield* settle(iterator.return?.())
}
