// What `mutate` and `write` do to a file's bytes. When and how those are committed is up to @x/atomic-file.
import type { Edit, EditContext } from '@x/atomic-file/internal'
import type { Awaitable } from '@x/core'
import { type Checked, check } from './document/check.js'
import { copy } from './document/tree.js'
import { stamped, versionOf } from './migrations.js'
import { Opened } from './opened.js'
import type { Settings } from './options.js'
import { nextDocument } from './returns.js'

export interface MutateContext {
  /** Aborts if the lock is lost or the call's own signal aborts, after which nothing will be written. */
  readonly signal: AbortSignal
  /** `false` when the callback was given `initial`. */
  readonly exists: boolean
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

export function mutation(callback: Callback, settings: Settings): Edit<unknown> {
  return ([bytes], call) => mutating(callback, bytes, settings, call)
}

function* mutating(
  callback: Callback,
  bytes: Buffer | undefined,
  settings: Settings,
  call: EditContext,
): ReturnType<Edit<unknown>> {
  const file = yield* Opened.from(bytes, settings, call.sync)
  yield* file.prepare()
  const returned = yield* call.await(
    callback(file.doc, new Context(call, file.exists)),
    'The callback',
    settings.path,
  )
  const next = file.check(nextDocument(file.doc, returned, () => file.isEdited(), settings.path))
  const change = file.render(next)
  yield* file.validate(next)
  return [[change], next.value]
}

/** Takes its copy now: the caller may go on changing `value` while the call waits. */
export function replacement(value: unknown, settings: Settings): Edit<void> {
  const checked = check(value, settings.path, settings.format)
  const next = { ...checked, value: stamped(copy(checked.value), settings) }
  return ([bytes], call) => replacing(next, bytes, settings, call)
}

function* replacing(
  next: Checked,
  bytes: Buffer | undefined,
  settings: Settings,
  call: EditContext,
): ReturnType<Edit<void>> {
  const file = yield* Opened.from(bytes, settings, call.sync)
  if (settings.migrations) versionOf(file.doc, settings)
  const change = file.render(next)
  yield* file.validate(next)
  return [[change], undefined]
}
