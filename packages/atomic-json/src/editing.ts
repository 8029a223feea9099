// What a change does to its files' bytes. When and how those are committed is up to @x/atomic-file.
import { type Edit, type EditContext, KEEP, REMOVE } from '@x/atomic-file/internal'
import { awaited, badArgument, isPromise } from '@x/core'
import { withDefaults } from './document/defaults.js'
import type { Editing } from './formats/format.js'
import { before, type Next, type Opened, open, render, validate } from './opened.js'
import type { Settings, Untyped } from './options.js'
import { redoing } from './redo.js'
import { checkReturned } from './returns.js'
import type { Form } from './types.js'

export interface MutateContext {
  /** Aborts if the lock is lost or the call's own signal aborts, after which nothing will be written. */
  readonly signal: AbortSignal
  /** `false` when the callback was given `initial`. */
  readonly exists: boolean
  /** Deletes the file and its backup, in place of any change. `mutate` then gives `undefined`. */
  remove(): void
}

/** Runs a user's callback, once. */
export function* editing(
  all: readonly Settings[],
  callback: (docs: Untyped, context: Untyped) => unknown,
  form: Exclude<Form, 'write'>,
  contents: readonly (Buffer | undefined)[],
  call: EditContext,
): ReturnType<Edit<unknown>> {
  const files: Opened[] = []
  const docs: unknown[] = []
  const texts: Editing[] = []
  for (const settings of all) {
    const file = yield* open(contents[files.length], settings, call.sync)
    files.push(file)
    docs.push(file.doc)
    texts.push(file.draft.editing)
  }
  const first = files[0] as Opened
  const { settings } = first
  let isRemoved = false
  const context = call.withSignal({
    exists: form === 'list' ? files.map(({ exists }) => exists) : first.exists,
    remove(): void {
      if (form === 'list') throw badArgument('remove() is for a transaction on one bare file', settings.path)
      isRemoved = true
    },
  })
  let result = callback(form === 'list' ? docs : first.doc, context)
  if (isPromise(result)) result = yield* awaited(result, call.sync, 'The callback', settings.path)
  // It has no `redo`: whatever another program has saved meanwhile would be lost.
  if (isRemoved) return { changes: [REMOVE], result: form === 'mutate' ? undefined : result }

  if (form === 'mutate' && result !== undefined && result !== first.doc) {
    const isUntouched = first.doc === first.draft.doc && !first.draft.editing.isEdited()
    const original = isUntouched ? undefined : withDefaults(before(first, settings), settings.defaults)
    checkReturned(result, first.doc, original, settings)
    docs[0] = result
  }
  // Sized, since a batch keeps them for each call, and a first push makes room for 17.
  const nexts = new Array<Next>(files.length)
  const changes = new Array<Next['change']>(files.length)
  for (const [index, file] of files.entries()) {
    const next = render(file, docs[index], texts, form)
    nexts[index] = next
    changes[index] = next.change
  }
  for (const [index, file] of files.entries()) {
    if (file.settings.schema) yield* validate(file, nexts[index]?.value, call.sync)
  }
  const redo = redoing.bind(undefined, nexts, form, result)
  return { changes, result: form === 'mutate' ? nexts[0]?.value : result, redo }
}

/** Gives the next document. `undefined` stands for none, both ways. */
export type Step = (doc: unknown) => unknown

/** Runs a step of our own. Unlike a user's callback, that can run again on another program's save. */
export function* updating(
  step: Step,
  settings: Settings,
  form: Form,
  [bytes]: readonly (Buffer | undefined)[],
  { sync }: EditContext,
): ReturnType<Edit<void>> {
  const file = yield* open(bytes, settings, sync, settings.base === undefined)
  const doc = step(file.doc)
  const next = doc === undefined ? undefined : render(file, doc, [], form)
  if (next) yield* validate(file, next.value, sync)
  const redo = updating.bind(undefined, step, settings, form)
  return { changes: [next?.change ?? KEEP], result: undefined, redo }
}
