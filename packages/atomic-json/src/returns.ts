import { check } from './document/check.js'
import { differenceOf } from './document/difference.js'
import type { TextSettings } from './document/source.js'
import { type Container, contains, isContainer, own } from './document/tree.js'
import { JsonError } from './errors.js'

function kindOf(value: unknown): string {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'an array'
  if (typeof value === 'bigint') return 'a number'
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`
}

/**
 * Refuses what a `mutate` callback returned, unless it is the next document. An arrow function without braces
 * returns whatever its expression gives, and writing that would destroy the file. `original` is what `doc`
 * was, if it may have been edited.
 */
export function checkReturned(
  returned: unknown,
  doc: unknown,
  original: unknown,
  { path, format }: TextSettings,
): void {
  const refuse = (slip: string): never => {
    const message =
      `The callback for ${path} ${slip}, so nothing was written. Edit the document and return nothing (put braces ` +
      "around an arrow function's body), or return the whole next document. To get a result back, use transaction()."
    throw new JsonError('EJSONRETURN', path, message)
  }
  // null has no parts and cannot be edited: it is a placeholder that anything may replace.
  if (doc === null) return
  const { toJSON } = Object(returned) as { toJSON?: unknown }
  const next: unknown = typeof toJSON === 'function' ? toJSON.call(returned) : returned
  if (kindOf(next) !== kindOf(doc)) refuse(`returned ${kindOf(next)} in place of ${kindOf(doc)}`)
  if (!isContainer(doc) || !isContainer(next)) return
  const isEdited = original !== undefined && differenceOf(check(doc, path, format).value, original)
  if (isEdited && !(isMadeFrom(doc, next) && holdsEdits(original, doc, next)))
    refuse('edited the document and also returned something else')
  if (contains(doc, next)) refuse('returned a part of the document')
}

/** A removed item or a report can hold the edits by chance. A copy shares a part of `doc`, or has all its keys. */
function isMadeFrom(doc: Container, next: Container): boolean {
  const keys = Object.keys(doc)
  return (
    !differenceOf(doc, next) ||
    keys.some((key) => isContainer(doc[key]) && doc[key] === next[key]) ||
    (keys.every((key) => Object.hasOwn(next, key)) && keys.some((key) => !differenceOf(doc[key], next[key])))
  )
}

function holdsEdits(original: unknown, doc: unknown, next: unknown): boolean {
  if (!isContainer(doc) || !isContainer(next)) return !differenceOf(original, doc) || !differenceOf(doc, next)
  return Object.keys({ ...Object(original), ...doc }).every((key) =>
    holdsEdits(own(original, key), own(doc, key), own(next, key)),
  )
}
