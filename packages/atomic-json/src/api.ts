import { readVersion } from '@x/atomic-file/internal'
import { type Awaitable, aFunction, check, type PathLike, runAsync, runSync, type Steps } from '@x/core'
import { type Change, initialOf, type MutateContext, mutation, replacement } from './changes.js'
import { commit } from './commit.js'
import { documentOf, sourceOf } from './formats/json/draft.js'
import { type JsonOptions, type Settings, settingsOf, sizeCheck, type Untyped } from './options.js'
import { parseWith } from './schema.js'

/** Edits the document and returns nothing, or returns the next one. */
// biome-ignore lint/suspicious/noConfusingVoidType: a callback with no return statement is the usual one
export type MutatorSync<Doc> = (doc: Doc, context: MutateContext) => Doc | undefined | void
export type Mutator<Doc> = (doc: Doc, context: MutateContext) => Awaitable<ReturnType<MutatorSync<Doc>>>

/** Reads one whole version of the file, without locking or waiting. With a schema, gives its output. */
export function read<Doc = Untyped, Output = Doc>(
  path: PathLike,
  options?: JsonOptions<Doc, Output>,
): Promise<Output> {
  return runAsync(reading(path, options, false)) as Promise<Output>
}

export function readSync<Doc = Untyped, Output = Doc>(
  path: PathLike,
  options?: JsonOptions<Doc, Output>,
): Output {
  return runSync(reading(path, options, true)) as Output
}

/** Replaces the document, keeping the text of whatever is equal. A file that does not parse is refused. */
export async function write<Doc = Untyped>(
  path: PathLike,
  value: NoInfer<Doc>,
  options?: JsonOptions<Doc, unknown>,
): Promise<void> {
  const settings = settingsOf(path, options)
  return runAsync(commit(settings, replacement(value, settings), false))
}

export function writeSync<Doc = Untyped>(
  path: PathLike,
  value: NoInfer<Doc>,
  options?: JsonOptions<Doc, unknown>,
): void {
  const settings = settingsOf(path, options)
  runSync(commit(settings, replacement(value, settings), true))
}

/**
 * Locks the file, passes its document to `callback`, and resolves to the new document once that is durable.
 * The callback runs once, and no concurrent transaction's update is lost.
 */
export async function mutate<Doc = Untyped>(
  path: PathLike,
  callback: NoInfer<Mutator<Doc>>,
  options?: JsonOptions<Doc, unknown>,
): Promise<Doc> {
  const settings = settingsOf(path, options)
  return runAsync(commit(settings, changeBy(callback, settings), false))
}

/** As `mutate`, blocking the thread. The callback must not return a promise. */
export function mutateSync<Doc = Untyped>(
  path: PathLike,
  callback: NoInfer<MutatorSync<Doc>>,
  options?: JsonOptions<Doc, unknown>,
): Doc {
  const settings = settingsOf(path, options)
  return runSync(commit(settings, changeBy(callback, settings), true))
}

function changeBy<Doc>(callback: Mutator<Doc>, settings: Settings): Change<Doc> {
  check('callback', callback, aFunction, settings.path)
  return mutation(callback as Mutator<unknown>, settings) as Change<Doc>
}

function* reading(path: PathLike, options: JsonOptions | undefined, sync: boolean): Steps<unknown> {
  const settings = settingsOf(path, options)
  const bytes = yield* readVersion(settings.path, sync, sizeCheck(settings))
  const doc = documentOf(sourceOf(bytes, settings), settings)
  return yield* parseWith(settings.schema, doc === undefined ? initialOf(settings) : doc, settings.path, sync)
}
