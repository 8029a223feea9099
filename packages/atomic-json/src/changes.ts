// What each kind of call does to a file's content. Where and when that happens is up to commit.ts.
import type { EditContext } from '@x/atomic-file/internal'
import type { Awaitable, Steps } from '@x/core'
import { missingError } from './errors.js'
import { type Checked, check } from './formats/json/check.js'
import { Comparer } from './formats/json/compare.js'
import { Draft, type Source } from './formats/json/draft.js'
import { copy } from './formats/json/tree.js'
import type { Settings } from './options.js'
import { nextDocument } from './returns.js'
import { outputOf, type SchemaResult } from './schema.js'

export interface MutateContext {
  /** Aborts if the lock is lost or the call's own signal aborts, after which nothing will be written. */
  readonly signal: AbortSignal
  /** `false` when the callback was given `initial`. */
  readonly exists: boolean
}

/** Gives the next content (`source` itself for no change) and the call's result. Throwing changes nothing. */
export type Change<T> = (source: Source, call: EditContext) => Steps<[next: Source, result: T]>

export function initialOf({ initial, path }: Settings): unknown {
  if (initial === undefined) throw missingError(path)
  return copy(check(initial, path).value)
}

export function differsFromInitial({ value }: Checked, settings: Settings): boolean {
  const comparer = new Comparer({ origins: new Map(), rounded: new Map() })
  return !comparer.same(initialOf(settings), value)
}

export function* validate(doc: unknown, { schema, path }: Settings, call: EditContext): Steps<void> {
  if (!schema) return
  const result = schema['~standard'].validate(doc)
  outputOf(yield* call.await<SchemaResult>(result, 'The schema', path), path, 'The new document for')
}

/** The signal is made on first use. */
export class Context<Exists> {
  readonly exists: Exists
  readonly #call: EditContext

  constructor(call: EditContext, exists: Exists) {
    this.#call = call
    this.exists = exists
  }

  get signal(): AbortSignal {
    return this.#call.signal
  }
}

type Callback = (doc: unknown, context: MutateContext) => Awaitable<unknown>

export function mutation(callback: Callback, settings: Settings): Change<unknown> {
  return (source, call) => mutating(callback, settings, source, call)
}

function* mutating(
  callback: Callback,
  settings: Settings,
  source: Source,
  call: EditContext,
): Steps<[Source, unknown]> {
  const draft = new Draft(source, settings)
  const exists = draft.doc !== undefined
  const doc = exists ? draft.doc : initialOf(settings)
  const returned = yield* call.await(callback(doc, new Context(call, exists)), 'The callback', settings.path)
  const isEdited = (): boolean => (exists ? draft.isEdited() : differsFromInitial(draft.check(doc), settings))
  const next = draft.check(nextDocument(doc, returned, isEdited, settings.path))
  return [yield* accept(draft, next, settings, call), next.value]
}

/** Takes its copy now: the caller may go on changing `value` while the call waits. */
export function replacement(value: unknown, settings: Settings): Change<void> {
  const { value: checked, native } = check(value, settings.path)
  const next = { value: copy(checked), native }
  return function* (source, call) {
    return [yield* accept(new Draft(source, settings), next, settings, call), undefined]
  }
}

/** Renders first, so that nothing a schema does to the document can reach the file. */
function* accept(draft: Draft, next: Checked, settings: Settings, call: EditContext): Steps<Source> {
  const rendered = draft.render(next)
  yield* validate(next.value, settings, call)
  return rendered
}
