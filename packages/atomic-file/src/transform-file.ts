import {
  type Awaitable,
  absolute,
  aFunction,
  check,
  checkOptions,
  type PathLike,
  type Rule,
  runAsync,
  runSync,
  type Steps,
} from '@x/core'
import type { Change } from './commit/fence.js'
import { bytesOf, type Chunk, isChunk, kindOf } from './content.js'
import { aFileLock, anEncoding, COMMIT_RULES, type CommitOptions, type FileLock } from './options.js'
import type { Session } from './session.js'
import { decodeExactly, encodeExactly } from './text.js'
import { transact } from './transact.js'

export interface TransformOptions<Encoding extends BufferEncoding | null = BufferEncoding>
  extends CommitOptions {
  /** 'utf8' by default. With `null` the callback gets a Buffer. */
  encoding?: Encoding
  /** The lock's options, or a lock that the caller holds. */
  lock?: FileLock
}

export interface TransformContext {
  /** Aborts if the lock is lost, after which nothing will be written. */
  readonly signal: AbortSignal
  readonly exists: boolean
}

export interface TransformResult {
  changed: boolean
}

/** The next content; `null` deletes the file, and `undefined` leaves it. */
// biome-ignore lint/suspicious/noConfusingVoidType: a callback with no return statement is welcome
type Next = Chunk | null | undefined | void
type Current<Encoding> = (Encoding extends null ? Buffer : string) | undefined

const RULES: Record<keyof TransformOptions, Rule> = {
  ...COMMIT_RULES,
  encoding: [`${anEncoding[0]}, or null for bytes`, (value) => value === null || anEncoding[1](value)],
  lock: aFileLock,
}

/**
 * Locks the file, passes its content to `transform` (`undefined` if it is missing), and commits what that
 * returns. The callback runs once, and no concurrent transaction's update is lost.
 */
export function transformFile<Encoding extends BufferEncoding | null = 'utf8'>(
  path: PathLike,
  transform: (current: Current<Encoding>, context: TransformContext) => Awaitable<Next>,
  options?: TransformOptions<Encoding>,
): Promise<TransformResult> {
  return runAsync(transforming(path, transform, options, false))
}

export function transformFileSync<Encoding extends BufferEncoding | null = 'utf8'>(
  path: PathLike,
  transform: (current: Current<Encoding>, context: TransformContext) => Next,
  options?: TransformOptions<Encoding>,
): TransformResult {
  return runSync(transforming(path, transform, options, true))
}

function* transforming<Encoding extends BufferEncoding | null>(
  path: PathLike,
  transform: (current: Current<Encoding>, context: TransformContext) => Awaitable<Next>,
  options: TransformOptions<Encoding> | undefined,
  sync: boolean,
): Steps<TransformResult> {
  const file = absolute(path)
  check('transform', transform, aFunction, file)
  checkOptions(options, RULES, file)
  const encoding = options?.encoding === undefined ? 'utf8' : options.encoding

  return yield* transact([file], options ?? {}, sync, (session) => edit(session, file, transform, encoding))
}

function* edit<Encoding extends BufferEncoding | null>(
  session: Session,
  file: string,
  transform: (current: Current<Encoding>, context: TransformContext) => Awaitable<Next>,
  encoding: BufferEncoding | null,
): Steps<TransformResult> {
  const [bytes] = yield* session.read()
  const context: TransformContext = {
    get signal() {
      return session.signal
    },
    exists: bytes !== undefined,
  }
  const current = bytes && decode(bytes, encoding, file)
  const next = yield* session.await(transform(current as Current<Encoding>, context))
  const change = changeFor(next, bytes, encoding ?? 'utf8', file)
  yield* session.finish([change])
  return { changed: change !== undefined }
}

/** Bytes are copied, so that a callback can edit them and still be compared with the original. */
function decode(bytes: Buffer, encoding: BufferEncoding | null, path: string): string | Buffer {
  return encoding === null ? Buffer.from(new Uint8Array(bytes).buffer) : decodeExactly(bytes, encoding, path)
}

function changeFor(
  next: unknown,
  before: Buffer | undefined,
  encoding: BufferEncoding,
  path: string,
): Change {
  if (next === undefined) return undefined
  if (next === null) return before && null
  if (!isChunk(next)) {
    const message = `The callback must return a string, a typed array, null or undefined; got ${kindOf(next)}`
    throw Object.assign(new TypeError(message), { code: 'ERR_INVALID_RETURN_VALUE', path })
  }
  const bytes = typeof next === 'string' ? encodeExactly(next, encoding, path) : bytesOf(next)
  return before?.equals(bytes) ? undefined : bytes
}
