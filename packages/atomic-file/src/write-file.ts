import {
  absolute,
  checkOptions,
  isObject,
  type PathLike,
  type Rule,
  runAsync,
  runSync,
  type Steps,
  settle,
} from '@x/core'
import { land } from './commit/land.js'
import { withPath } from './commit/outcome.js'
import { StagedFile } from './commit/staged-file.js'
import { sweep } from './commit/sweep.js'
import { Target } from './commit/target.js'
import { type Content, contentOf, type Data, type DataSync } from './content.js'
import {
  anEncoding,
  COMMIT_RULES,
  type CommitOptions,
  type CommitSettings,
  type FileLock,
} from './options.js'
import { takeTurn } from './order.js'
import { transact } from './transact.js'

export interface WriteOptions extends CommitOptions {
  /** How strings are encoded; 'utf8' by default. */
  encoding?: BufferEncoding
  /** Makes the write a transaction: `true`, the lock's options, or a lock that the caller holds. */
  lock?: boolean | FileLock
}

export const WRITE_RULES: Record<keyof WriteOptions, Rule> = {
  ...COMMIT_RULES,
  encoding: anEncoding,
  lock: [
    "true, @x/lock's options, or a lock that is held",
    (value) => typeof value === 'boolean' || isObject(value),
  ],
}

/** Replaces the file with `data`, whole or not at all, and durably. Creates missing parent directories. */
export async function writeFile(
  path: PathLike,
  data: Data,
  options?: WriteOptions | BufferEncoding,
): Promise<void> {
  const stream: Source = isObject(data) ? (data as Source) : {}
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
  checkOptions(options, WRITE_RULES, file)
  yield* writeContent(file, contentOf(data, options?.encoding, sync, file), options ?? {}, sync)
}

export interface WriteSettings extends CommitSettings, Pick<WriteOptions, 'lock'> {
  /** The content may never end, so this thread's later calls on the file do not wait for it. */
  openEnded?: boolean
}

/** `writeFile`, for an absolute path and settings that have been checked. */
export function* writeContent(
  path: string,
  content: Content,
  settings: WriteSettings,
  sync: boolean,
): Steps<void> {
  const { lock, openEnded } = settings
  if (lock) {
    return yield* transact(
      [path],
      { ...settings, lock: lock === true ? {} : lock },
      sync,
      function* (session) {
        if (openEnded) session.passTurn()
        yield* session.begin()
        yield* session.finish([content])
      },
    )
  }

  const target = yield* Target.at(path, settings, sync)
  const passTurn = yield* takeTurn(target.path, sync)
  let staged: StagedFile | undefined
  try {
    if (openEnded) passTurn()
    yield* target.examine()
    yield* target.createParents()
    const file = yield* StagedFile.create(target, target.stage.newEntry('write'))
    staged = file
    yield* sweep(target, file.entry, false)
    if (settings.onStaged) yield* settle(settings.onStaged(file.entry.path))
    yield* file.seal(content)
    yield* land(target, file.publish(), { tidy: () => file.discard() })
  } catch (error) {
    throw withPath(error, path)
  } finally {
    if (staged) yield* staged.discard()
    passTurn()
  }
}
