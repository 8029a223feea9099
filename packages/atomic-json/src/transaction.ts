import { editFiles, type FileLock } from '@x/atomic-file/internal'
import {
  type Awaitable,
  aFunction,
  badArgument,
  check,
  type PathLike,
  refuse,
  runAsync,
  runSync,
  type Steps,
} from '@x/core'
import type { LockOptions } from '@x/lock'
import { fileOf } from './commit.js'
import { editing, type MutateContext } from './editing.js'
import { type CallOptions, type JsonFile, optionsOfFiles } from './json-file.js'
import {
  isHandle,
  type JsonOptions,
  type Settings,
  settingsOf,
  type Untyped,
  withOverrides,
} from './options.js'

/** A path, or a `jsonFile`, which brings its own options and types. */
export type TransactionFile = PathLike | JsonFile

type DocumentOf<File> = File extends JsonFile<infer Doc, unknown> ? Doc : Untyped

/** Gets one document for each file of a list, or a bare file's document alone. */
type Callback<Files, Result> = Files extends readonly TransactionFile[]
  ? (
      docs: { -readonly [Index in keyof Files]: DocumentOf<Files[Index]> },
      context: TransactionContext,
    ) => Result
  : (doc: DocumentOf<Files>, context: MutateContext) => Result

export interface TransactionContext {
  /** Aborts if a lock is lost, after which nothing will be written. */
  readonly signal: AbortSignal
  /** For each file, `false` when the callback was given its `initial`. */
  readonly exists: readonly boolean[]
}

/**
 * Locks the files and passes their documents to `callback`, which edits them in place. All of the changes
 * are committed or none is, across a kill too. Resolves to what the callback returns.
 */
export function transaction<const Files extends TransactionFile | readonly TransactionFile[], Result>(
  files: Files,
  callback: Callback<Files, Awaitable<Result>>,
  options?: CallOptions<Untyped>,
): Promise<Result> {
  return runAsync(transacting(files, callback, options, false))
}

/** As `transaction`, blocking the thread. The callback must not return a promise. */
export function transactionSync<const Files extends TransactionFile | readonly TransactionFile[], Result>(
  files: Files,
  callback: Callback<Files, Result>,
  options?: CallOptions<Untyped>,
): Result {
  return runSync(transacting(files, callback, options, true))
}

function* transacting(
  files: TransactionFile | readonly TransactionFile[],
  callback: (docs: Untyped, context: Untyped) => unknown,
  options: JsonOptions | undefined,
  sync: boolean,
): Steps<Untyped> {
  const all = [files].flat().map((file) => settingsFor(file, options))
  if (all.length === 0) refuse('files', 'at least one path or jsonFile', files)
  const first = all[0] as Settings
  check('callback', callback, aFunction, first.path)
  const fsync =
    all.some(({ fsync }) => fsync !== false && fsync !== 'file') || (all.some(({ fsync }) => fsync) && 'file')
  const shared = { fsync, lock: sharedLock(all), signal: all.find(({ signal }) => signal)?.signal } as const
  const requests = all.map((settings) => fileOf(Object.assign(settings, shared)))
  const form = Array.isArray(files) ? 'list' : 'bare'
  return yield* editFiles(requests, editing.bind(undefined, all, callback, form), sync)
}

function settingsFor(file: TransactionFile, options: JsonOptions | undefined): Settings {
  const own = optionsOfFiles().get(file as object)
  if (!own) return settingsOf(file as PathLike, options)
  const { path } = file as JsonFile
  // A default is for the files that have none.
  const { initial = options?.initial, defaults = options?.defaults } = own
  return settingsOf(path, { ...withOverrides(own, options, path), initial, defaults })
}

/** Files whose writers meet at different locks cannot be taken together without passing some of them. */
function sharedLock(all: Settings[]): FileLock | undefined {
  const identify = ({ lock }: Settings): unknown => {
    if (isHandle(lock)) return lock
    const { backend, lockPath, name } = (lock ?? {}) as LockOptions
    return JSON.stringify([backend?.name ?? 'lockfile', lockPath, name])
  }
  const first = all[0] as Settings
  const odd = all.find((settings) => identify(settings) !== identify(first))
  if (!odd) return all.find(({ lock }) => lock)?.lock
  const problem = `${first.path} and ${odd.path} differ in their lock's backend, lockPath or name`
  throw badArgument(`${problem}. Give them the same, or pass option "lock" to the transaction.`, odd.path)
}
