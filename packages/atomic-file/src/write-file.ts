import { absolute, checkOptions, type PathLike, type Rule, runAsync, runSync, type Steps } from '@x/core'
import { contentOf, type Data, type DataSync } from './content.js'
import { aFileLock, anEncoding, COMMIT_RULES, type CommitOptions, type FileLock } from './options.js'
import { writeLocked } from './queue/transact.js'
import { writePlainly } from './queue/write.js'

export interface WriteOptions extends CommitOptions {
  /** How strings are encoded; 'utf8' by default. */
  encoding?: BufferEncoding | undefined
  /** With `'wx'` the file must not exist: of many racers one creates it, whole, and the others get `EEXIST`. */
  flag?: 'w' | 'wx' | undefined
  /** Makes the write a transaction: `true`, the lock's options, or a lock that the caller holds. */
  lock?: FileLock | false | undefined
}

export const WRITE_RULES: Record<keyof WriteOptions, Rule> = {
  ...COMMIT_RULES,
  encoding: anEncoding,
  flag: ['"w" or "wx" (to append, use appendFile)', (value) => value === 'w' || value === 'wx'],
  lock: [aFileLock[0], (value) => value === false || aFileLock[1](value)],
}

/** Replaces the file with `data`, whole or not at all, and durably. Creates missing parent directories. */
export async function writeFile(
  path: PathLike,
  data: Data,
  options?: WriteOptions | BufferEncoding,
): Promise<void> {
  const stream: Source = Object(data)
  // A stream can fail before its turn comes. It still throws that error when it is read.
  if (typeof stream.destroy === 'function') stream.on?.('error', () => {})
  try {
    await runAsync(writing(path, data, options, false))
  } catch (error) {
    if (typeof stream.destroy === 'function') stream.destroy()
    else if (stream.locked === false) stream.cancel?.(error).catch(() => {})
    throw error
  }
}

/** What it takes to end a stream, of Node or of the web. */
interface Source {
  on?(event: 'error', listener: () => void): unknown
  destroy?(): unknown
  locked?: boolean
  cancel?(reason: unknown): Promise<void>
}

export function writeFileSync(path: PathLike, data: DataSync, options?: WriteOptions | BufferEncoding): void {
  runSync(writing(path, data, options, true))
}

function* writing(
  path: PathLike,
  data: Data,
  given: WriteOptions | BufferEncoding | undefined,
  sync: boolean,
): Steps<void> {
  const file = absolute(path)
  const options = typeof given === 'string' ? { encoding: given } : given
  if (options !== undefined) checkOptions(options, WRITE_RULES, file)
  const settings: WriteOptions = { ...options }
  const content =
    typeof data === 'string' ? Buffer.from(data, settings.encoding) : contentOf(data, settings, sync, file)
  yield* (settings.lock ? writeLocked : writePlainly)(file, content, settings, sync)
}
