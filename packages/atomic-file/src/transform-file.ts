import {
  type Awaitable,
  absolute,
  aFunction,
  awaited,
  badReturn,
  check,
  checkOptions,
  type PathLike,
  type Rule,
  runAsync,
  runSync,
  type Steps,
} from '@x/core'
import { KEEP, REMOVE } from './commit/change.js'
import { bytesOf, type Chunk, isChunk, kindOf } from './content.js'
import { aFileLock, anEncoding, COMMIT_RULES, type CommitOptions, type FileLock } from './options.js'
import type { Edit, EditContext } from './queue/edit.js'
import { editFile } from './queue/requests.js'
import { decodeExactly, encodeExactly } from './text.js'

export interface TransformOptions<Encoding extends BufferEncoding | null = BufferEncoding>
  extends CommitOptions {
  /** 'utf8' by default. With `null` the callback gets a Buffer. */
  encoding?: Encoding | undefined
  /** The lock's options, or a lock that the caller holds. */
  lock?: FileLock | undefined
}

declare const removal: unique symbol

/** What `remove()` gives. */
export interface Removal {
  readonly [removal]: true
}

export interface TransformContext {
  /** Aborts if the lock is lost or the call's own signal aborts, after which nothing will be written. */
  readonly signal: AbortSignal
  readonly exists: boolean
  /** Deletes the file once the callback has ended. Return what it gives, or nothing. */
  remove(): Removal
}

export interface TransformResult {
  changed: boolean
}

/** The next content, `context.remove()`, or nothing to leave the file as it is. */
// biome-ignore lint/suspicious/noConfusingVoidType: a callback with no return statement is welcome
type Next = Chunk | Removal | undefined | void
type Current<Encoding> = (Encoding extends null ? Buffer : string) | undefined
type Transform<Encoding, Returned> = (current: Current<Encoding>, context: TransformContext) => Returned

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
  transform: Transform<Encoding, Awaitable<Next>>,
  options?: TransformOptions<Encoding>,
): Promise<TransformResult>
export function transformFile(
  path: PathLike,
  transform: Callback,
  options?: Options,
): Promise<TransformResult> {
  return runAsync(transforming(path, transform, options, false))
}

export function transformFileSync<Encoding extends BufferEncoding | null = 'utf8'>(
  path: PathLike,
  transform: Transform<Encoding, Next>,
  options?: TransformOptions<Encoding>,
): TransformResult
export function transformFileSync(path: PathLike, transform: Callback, options?: Options): TransformResult {
  return runSync(transforming(path, transform, options, true))
}

type Callback = (current: never, context: TransformContext) => unknown
type Options = TransformOptions<BufferEncoding | null>

function* transforming(
  location: PathLike,
  transform: Callback,
  options: Options | undefined,
  sync: boolean,
): Steps<TransformResult> {
  const path = absolute(location)
  check('transform', transform, aFunction, path)
  checkOptions(options, RULES, path)
  const encoding = options?.encoding === undefined ? 'utf8' : options.encoding
  const edit: Edit<TransformResult> = ([bytes], context) => editing(path, transform, encoding, bytes, context)
  return yield* editFile({ path, settings: { ...options } }, edit, sync)
}

const REMOVAL = {} as Removal

function* editing(
  path: string,
  transform: Callback,
  encoding: BufferEncoding | null,
  before: Buffer | undefined,
  call: EditContext,
): ReturnType<Edit<TransformResult>> {
  let isRemoving = false
  const context: TransformContext = call.withSignal({
    exists: before !== undefined,
    remove() {
      isRemoving = true
      return REMOVAL
    },
  })
  // Bytes are copied, so that a callback can edit them and still be compared with the original.
  const current =
    before && (encoding ? decodeExactly(before, encoding, path) : Buffer.from(new Uint8Array(before).buffer))
  const next = yield* awaited(transform(current as never, context), call.sync, 'The callback', path)
  if (next === REMOVAL || (next === undefined && isRemoving)) {
    return { changes: [before ? REMOVE : KEEP], result: { changed: before !== undefined } }
  }
  if (next === undefined) return { changes: [KEEP], result: { changed: false } }
  if (isRemoving)
    throw badReturn('The callback called remove() and also returned a value. Do one or the other.', path)
  if (!isChunk(next)) {
    throw badReturn(
      `The callback must return a string, a typed array, remove() or undefined; got ${kindOf(next)}`,
      path,
    )
  }
  // A copy again, since the caller may use its buffer for the next call before this one is written.
  const bytes =
    typeof next === 'string' ? encodeExactly(next, encoding ?? 'utf8', path) : Buffer.from(bytesOf(next))
  return { changes: [bytes], result: { changed: !before?.equals(bytes) } }
}
