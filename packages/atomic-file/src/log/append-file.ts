import {
  absolute,
  badArgument,
  checkOptions,
  type PathLike,
  type Rule,
  runAsync,
  runSync,
  type Steps,
} from '@x/core'
import { bytesOf, type Chunk, isChunk, kindOf } from '../content.js'
import { aFileLock, anEncoding, COMMIT_RULES, type CommitOptions, type FileLock } from '../options.js'
import { appendRecord } from './append.js'

export interface AppendOptions extends Pick<CommitOptions, 'mode' | 'fsync' | 'strict' | 'signal'> {
  /** How a string is encoded; 'utf8' by default. */
  encoding?: BufferEncoding | undefined
  /** The lock's options, or a lock that the caller holds. */
  lock?: FileLock | undefined
}

const { mode, fsync, strict, signal } = COMMIT_RULES
const RULES: Record<keyof AppendOptions, Rule> = {
  mode,
  fsync,
  strict,
  signal,
  encoding: anEncoding,
  lock: aFileLock,
}

/**
 * Adds one whole record to the end of the file, durably, at a cost that does not grow with the file. A record
 * that ends in a newline also begins a line. Creates the file, and missing parent directories.
 */
export function appendFile(
  path: PathLike,
  data: Chunk,
  options?: AppendOptions | BufferEncoding,
): Promise<void> {
  return runAsync(appending(path, data, options, false))
}

export function appendFileSync(path: PathLike, data: Chunk, options?: AppendOptions | BufferEncoding): void {
  runSync(appending(path, data, options, true))
}

function* appending(
  location: PathLike,
  data: Chunk,
  given: AppendOptions | BufferEncoding | undefined,
  sync: boolean,
): Steps<void> {
  const path = absolute(location)
  const options = typeof given === 'string' ? { encoding: given } : given
  checkOptions(options, RULES, path)
  if (!isChunk(data)) throw badArgument(`data must be a string or a typed array; got ${kindOf(data)}`, path)
  const bytes = bytesOf(data, options?.encoding)
  // Only in text that is one byte to a newline does a last byte of 10 end a line.
  const isLine = typeof data === 'string' && data.endsWith('\n') && bytes.at(-1) === 10
  yield* appendRecord({ path, settings: { ...options } }, { bytes, isLine }, sync)
}
