import { type Edit, type EditContext, editFiles, type FileLock } from '@x/atomic-file/internal'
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
import { Context } from './changes.js'
import { fileOf } from './commit.js'
import { type CallOptions, type JsonFile, optionsOfFiles } from './json-file.js'
import { Opened } from './opened.js'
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

/** One document for each file. */
export type Documents<Files extends readonly TransactionFile[]> = {
  -readonly [Index in keyof Files]: Files[Index] extends JsonFile<infer Doc, unknown> ? Doc : Untyped
}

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
export function transaction<const Files extends readonly TransactionFile[], Result>(
  files: Files,
  callback: (docs: Documents<Files>, context: TransactionContext) => Awaitable<Result>,
  options?: CallOptions<Untyped>,
): Promise<Result> {
  return runAsync(transacting(files, callback, options, false))
}

/** As `transaction`, blocking the thread. The callback must not return a promise. */
export function transactionSync<const Files extends readonly TransactionFile[], Result>(
  files: Files,
  callback: (docs: Documents<Files>, context: TransactionContext) => Result,
  options?: CallOptions<Untyped>,
): Result {
  return runSync(transacting(files, callback, options, true))
}

function* transacting<Result>(
  files: readonly TransactionFile[],
  callback: (docs: Untyped, context: TransactionContext) => Awaitable<Result>,
  options: JsonOptions | undefined,
  sync: boolean,
): Steps<Result> {
  if (!Array.isArray(files) || files.length === 0)
    refuse('files', 'an array of at least one path or jsonFile', files)
  const all = files.map((file) => settingsFor(file, options))
  const first = all[0] as Settings
  check('callback', callback, aFunction, first.path)
  const fsync =
    all.some(({ fsync }) => fsync !== false && fsync !== 'file') || (all.some(({ fsync }) => fsync) && 'file')
  const shared = { fsync, lock: sharedLock(all), signal: all.find(({ signal }) => signal)?.signal } as const
  const requests = all.map((settings) => fileOf({ ...settings, ...shared }))
  return yield* editFiles(requests, (contents, call) => editing(all, callback, contents, call), sync)
}

function* editing<Result>(
  all: readonly Settings[],
  callback: (docs: Untyped, context: TransactionContext) => Awaitable<Result>,
  contents: readonly (Buffer | undefined)[],
  call: EditContext,
): ReturnType<Edit<Result>> {
  const files: Opened[] = []
  for (const [index, settings] of all.entries())
    files.push(yield* Opened.from(contents[index], settings, call.sync))
  for (const file of files) yield* file.prepare()
  const docs = files.map(({ doc }) => doc)
  const exists = files.map((file) => file.exists)
  const result = yield* call.await(
    callback(docs, new Context(call, exists)),
    'The callback',
    (all[0] as Settings).path,
  )

  const edits = files.map((file, index) => {
    const next = file.check(docs[index], files)
    const isWanted = file.exists || file.isChange(next)
    return { file, next, change: isWanted ? file.render(next, files) : undefined }
  })
  for (const { file, next } of edits) yield* file.validate(next)
  return [edits.map(({ change }) => change), result]
}

function settingsFor(file: TransactionFile, options: JsonOptions | undefined): Settings {
  const own = optionsOfFiles().get(file as object)
  if (!own) return settingsOf(file as PathLike, options)
  const { path } = file as JsonFile
  // A default is for the files that have none.
  const merged = withOverrides(own, options, path)
  return settingsOf(path, own.initial === undefined ? merged : { ...merged, initial: own.initial })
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
