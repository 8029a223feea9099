import { editFile } from '@x/atomic-file/internal'
import { type Awaitable, type PathLike, refuse, runAsync, runSync, type Steps } from '@x/core'
import { fileOf } from './commit.js'
import { snapshot } from './document/check.js'
import { withDefaults } from './document/defaults.js'
import { changedError, merge } from './document/merge.js'
import { copy } from './document/tree.js'
import { editing, type MutateContext, type Step, updating } from './editing.js'
import { type JsonOptions, type Settings, settingsOf, type Untyped } from './options.js'
import { reading } from './reading.js'
import type { Inferred, WithInitial } from './types.js'

/** Edits the document and returns nothing, or returns the next one. */
// biome-ignore lint/suspicious/noConfusingVoidType: a callback with no return statement is the usual one
export type MutatorSync<Doc> = (doc: Doc, context: MutateContext) => Doc | undefined | void
export type Mutator<Doc> = (doc: Doc, context: MutateContext) => Awaitable<ReturnType<MutatorSync<Doc>>>

/** Reads one whole version of the file, without locking. With a schema, gives its output. */
export function read<Initial, Defaults, _Output>(
  path: PathLike,
  options: WithInitial<Initial, Defaults>,
): Promise<Inferred<Initial & Defaults>>
export function read<Doc = Untyped, Output = Doc>(
  path: PathLike,
  options?: JsonOptions<Doc, Output>,
): Promise<Output>
export async function read(path: PathLike, options?: JsonOptions): Promise<unknown> {
  return await runAsync(reading(settingsOf(path, options), false))
}

export function readSync<Initial, Defaults, _Output>(
  path: PathLike,
  options: WithInitial<Initial, Defaults>,
): Inferred<Initial & Defaults>
export function readSync<Doc = Untyped, Output = Doc>(
  path: PathLike,
  options?: JsonOptions<Doc, Output>,
): Output
export function readSync(path: PathLike, options?: JsonOptions): unknown {
  return runSync(reading(settingsOf(path, options), true))
}

/** Replaces the document, or with `base` only what changed since that. Whatever is equal keeps its text. */
export function write<Doc = Untyped>(
  path: PathLike,
  value: NoInfer<Doc>,
  options?: JsonOptions<Doc, unknown>,
): Promise<void> {
  return runAsync(writing(path, value, options, false))
}

export function writeSync<Doc = Untyped>(
  path: PathLike,
  value: NoInfer<Doc>,
  options?: JsonOptions<Doc, unknown>,
): void {
  runSync(writing(path, value, options, true))
}

/**
 * Locks the file, passes its document to `callback`, and resolves to the new document once that is durable.
 * The callback runs once, and no concurrent transaction's update is lost.
 */
export function mutate<Initial, Defaults, _Output>(
  path: PathLike,
  callback: NoInfer<Mutator<Inferred<Initial & Defaults>>>,
  options: WithInitial<Initial, Defaults>,
): Promise<Inferred<Initial & Defaults>>
export function mutate<Doc = Untyped>(
  path: PathLike,
  callback: NoInfer<Mutator<Doc>>,
  options?: JsonOptions<Doc, unknown>,
): Promise<Doc>
export function mutate(path: PathLike, callback: Mutator<Untyped>, options?: JsonOptions): Promise<unknown> {
  return runAsync(mutating(path, callback, options, false))
}

/** As `mutate`, blocking the thread. The callback must not return a promise. */
export function mutateSync<Initial, Defaults, _Output>(
  path: PathLike,
  callback: NoInfer<MutatorSync<Inferred<Initial & Defaults>>>,
  options: WithInitial<Initial, Defaults>,
): Inferred<Initial & Defaults>
export function mutateSync<Doc = Untyped>(
  path: PathLike,
  callback: NoInfer<MutatorSync<Doc>>,
  options?: JsonOptions<Doc, unknown>,
): Doc
export function mutateSync(path: PathLike, callback: MutatorSync<Untyped>, options?: JsonOptions): unknown {
  return runSync(mutating(path, callback, options, true))
}

function* writing(
  path: PathLike,
  value: unknown,
  options: JsonOptions | undefined,
  sync: boolean,
): Steps<void> {
  const settings = settingsOf(path, options)
  // Copied now: the caller may go on changing them while the call waits.
  const next = snapshot(value, settings)
  const isWhole = settings.base === undefined
  // A missing file begins empty, or else all that a deleted one held would come back.
  if (!isWhole && settings.initial === undefined) settings.initial = Array.isArray(next) ? [] : {}
  const step = isWhole ? () => next : mergeStep(next, settings)
  const form = isWhole ? 'write' : 'mutate'
  yield* editFile(fileOf(settings), updating.bind(undefined, step, settings, form), sync)
}

/** Applies to a document what changed from option `base` to `next`. */
function mergeStep(next: unknown, settings: Settings): Step {
  const { path, defaults } = settings
  const base = withDefaults(snapshot(settings.base, settings), defaults)
  const ours = defaults ? withDefaults(copy(next), defaults, base) : next
  return (doc) => {
    try {
      // The merge reads all of its target, which a format would take for copying if that were `doc` itself.
      return merge(base, ours, copy(doc), { mayAgree: true })
    } catch (conflict) {
      throw changedError(path, next, conflict)
    }
  }
}

function* mutating(
  path: PathLike,
  callback: Mutator<unknown>,
  options: JsonOptions | undefined,
  sync: boolean,
): Steps<unknown> {
  const settings = settingsOf(path, options)
  if (typeof callback !== 'function') refuse('callback', 'a function', callback, settings.path)
  return yield* editFile(fileOf(settings), editing.bind(undefined, [settings], callback, 'mutate'), sync)
}
