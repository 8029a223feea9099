import type { Format } from '../format.js'
import { JsonEditing, parse } from './editing.js'

const JSON_FORMAT: Format = {
  name: 'JSON',
  parse,
  print(value, text, context) {
    const editing = new JsonEditing({ text }, context)
    return editing.print(editing.check(value, []), []).text
  },
  open: (source, context) => new JsonEditing(source, context),
}

/** The default format: JSON, which may have comments and trailing commas. */
export const json = (): Format => JSON_FORMAT
