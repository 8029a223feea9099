import { contains, isContainer } from './document/tree.js'
import { JsonError } from './errors.js'

function kindOf(value: unknown): string {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'an array'
  if (typeof value === 'bigint') return 'a number'
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`
}

/**
 * The next document, given what a `mutate` callback returned. An arrow function without braces returns
 * whatever its expression gives, and writing that would destroy the file, so such slips are refused.
 */
export function nextDocument(
  doc: unknown,
  returned: unknown,
  isEdited: () => boolean,
  path: string,
): unknown {
  if (returned === undefined || returned === doc) return doc
  // null has no parts and cannot be edited: it is a placeholder that anything may replace.
  if (doc === null) return returned
  const slip = slipIn(doc, returned, isEdited)
  if (slip === undefined) return returned
  const message =
    `The callback for ${path} ${slip}, so nothing was written. Edit the document and return nothing (put braces ` +
    "around an arrow function's body), or return the whole next document. To get a result back, use transaction()."
  throw new JsonError('EJSONRETURN', path, message)
}

function slipIn(doc: unknown, returned: unknown, isEdited: () => boolean): string | undefined {
  const { toJSON } = Object(returned) as { toJSON?: unknown }
  const kind = kindOf(typeof toJSON === 'function' ? toJSON.call(returned) : returned)
  if (kind !== kindOf(doc)) return `returned ${kind} in place of ${kindOf(doc)}`
  if (!isContainer(doc)) return undefined
  if (isEdited()) return 'edited the document and also returned something else'
  return isContainer(returned) && contains(doc, returned) ? 'returned a part of the document' : undefined
}
