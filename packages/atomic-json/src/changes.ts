// What each kind of call does to a file's content. Where and when that happens is up to commit.ts.
import type { Session } from '@x/atomic-file/internal'
import { type Awaitable, isPromise, promiseRefused, type Steps } from '@x/core'
import { missingError } from './errors.js'
import { type Checked, check } from './formats/json/check.js'
import { Comparer } from './formats/json/compare.js'
import { Draft, type Source } from './formats/json/draft.js'
import { copy } from './formats/json/tree.js'
import type { Settings } from './options.js'
import { nextDocument } from './returns.js'
import { outputOf, type SchemaResult } from './schema.js'

export interface MutateContext {
  /** Aborts if the lock is lost, after which nothing will be written. */
  readonly signal: AbortSignal
  /** `false` when the callback was given `initial`. */
  readonly exists: boolean
}

/** Gives the next content (`source` itself for no change) and the call's result. Throwing changes nothing. */
export type Change<T> = (source: Source, session: Session, sync: boolean) => Steps<[next: Source, result: T]>

export function initialOf({ initial, path }: Settings): unknown {
  if (initial === undefined) throw missingError(path)
  return copy(check(initial, path).value)
}

export function differsFromInitial({ value }: Checked, settings: Settings): boolean {
  const comparer = new Comparer({ origins: new Map(), rounded: new Map() })
  return !comparer.same(initialOf(settings), value)
}

export function* validate(
  doc: unknown,
  { schema, path }: Settings,
  session: Session,
  sync: boolean,
): Steps<void> {
  if (!schema) return
  const result = schema['~standard'].validate(doc)
  if (sync && isPromise(result)) throw promiseRefused(result, 'The schema', path)
  outputOf(yield* session.await<SchemaResult>(result), path, 'The new document for')
}

/** The signal is made on first use. */
export class Context<Exists> {
  readonly exists: Exists
  readonly #session: Session

  constructor(session: Session, exists: Exists) {
    this.#session = session
    this.exists = exists
  }

  get signal(): AbortSignal {
    return this.#session.signal
  }
}

type Callback = (doc: unknown, context: MutateContext) => Awaitable<unknown>

export function mutation(callback: Callback, settings: Settings): Change<unknown> {
  return (source, session, sync) => mutating(callback, settings, source, session, sync)
}

function* mutating(
  callback: Callback,
  settings: Settings,
  source: Source,
  session: Session,
  sync: boolean,
): Steps<[Source, unknown]> {
  const draft = new Draft(source, settings)
  const exists = draft.doc !== undefined
  const doc = exists ? draft.doc : initialOf(settings)
  const returned = yield* session.await(callback(doc, new Context(session, exists)))
  const isEdited = (): boolean => (exists ? draft.isEdited() : differsFromInitial(draft.check(doc), settings))
  const next = draft.check(nextDocument(doc, returned, isEdited, settings.path))
  return [yield* accept(draft, next, settings, session, sync), next.value]
}

/** Takes its copy now: the caller may go on changing `value` while the call waits. */
export function replacement(value: unknown, settings: Settings): Change<void> {
  const { value: checked, native } = check(value, settings.path)
  const next = { value: copy(checked), native }
  return function* (source, session, sync) {
    return [yield* accept(new Draft(source, settings), next, settings, session, sync), undefined]
  }
}

/** Renders first, so that nothing a schema does to the document can reach the file. */
function* accept(
  draft: Draft,
  next: Checked,
  settings: Settings,
  session: Session,
  sync: boolean,
): Steps<Source> {
  const rendered = draft.render(next)
  yield* validate(next.value, settings, session, sync)
  return rendered
}
