import { Draft } from '../../packages/atomic-json/src/document/draft.js'
import { encode } from '../../packages/atomic-json/src/document/encoding.js'
import { documentOf, sourceOf } from '../../packages/atomic-json/src/document/source.js'
import { checkReturned } from '../../packages/atomic-json/src/returns.js'

const defaults = { path: 'file.json', indent: '  ', bigint: false, maxBytes: 2 ** 26 }

/** What `mutate` makes of these bytes, without a disk. */
export function changeBytes(bytes, callback, options = {}) {
  const settings = { ...defaults, ...options }
  const draft = new Draft(sourceOf(bytes, settings), settings)
  const doc = draft.doc === undefined ? {} : draft.doc
  const returned = callback(doc)
  if (returned !== undefined && returned !== doc) {
    const isEdited = draft.doc !== undefined && draft.editing.isEdited()
    checkReturned(returned, doc, isEdited ? documentOf(draft.source, settings) : undefined, settings)
  }
  const { text, encoding } = draft.render(
    draft.edited(draft.editing.check(returned === undefined ? doc : returned)),
  )
  return encode(text, encoding)
}

export const change = (text, callback, options?) =>
  changeBytes(Buffer.from(text), callback, options).toString()

/** What `write` makes of this text. */
export function replace(text, value) {
  const draft = new Draft({ text, encoding: 'utf8' }, defaults)
  return draft.render(draft.editing.check(value)).text
}

export function parse(content, options = {}) {
  const settings = { ...defaults, ...options }
  return documentOf(sourceOf(Buffer.from(content), settings), settings)
}

export function failure(action) {
  try {
    action()
  } catch (error) {
    return error
  }
  throw new Error('expected a failure')
}
