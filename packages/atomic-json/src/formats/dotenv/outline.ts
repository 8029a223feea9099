// Reads a .env text as the dotenv package does, and notes where each variable is.
import { parseError } from '../../errors.js'
import { nextLine, skipSpace } from '../shared/lines.js'
import { matchAt, matchEnd } from '../shared/match.js'
import type { Span } from '../shared/splice.js'

/** A variable's whole lines. */
export interface Variable extends Span {
  name: string
  value: string
  /** Whatever comes before the name: an indent, `export`. */
  prefix: string
  /** The value as it is written, with any quotes, and with a `#` tail that only dotenv takes for a comment. */
  spelling: Span
  written: string
}

const NAME = /([^\S\r\n]*(?:export[ \t]+)?)([\w.-]+)(?:[ \t]*=|:(?=[ \t]))/y
const SPACE = /[^\S\r\n]*/y
const TAIL = /#.*?(?=[ \t]#|$)/my
const QUOTE = /['"`]/
const UNQUOTED = /[^#\r\n]*/y
const ONLY_A_COMMENT = /[^\S\r\n]*(?:[#\r\n]|$)/y

/** A line that assigns nothing is passed over, as it is by the programs that load the file. */
export function variablesIn(text: string, path: string): Variable[] {
  const first = skipSpace(text, 0)
  if (text[first] === '{') throw parseError(path, text, first, 'it seems to hold JSON', 'dotenv')
  // Passing over these would take a damaged file for a sound one.
  const damage = text.search(/\0|^<{7} /m)
  if (damage !== -1) throw parseError(path, text, damage, 'it is damaged', 'dotenv')
  const variables: Variable[] = []
  for (let start = 0; start < text.length; ) {
    NAME.lastIndex = start
    const [, prefix = '', name] = NAME.exec(text) ?? []
    if (name === undefined) {
      start = nextLine(text, start)
      continue
    }
    const spelling = spellingAt(text, NAME.lastIndex, path)
    const value = valueSpelled(text.slice(spelling.start, spelling.end))
    if (!QUOTE.test(text.charAt(spelling.start))) spelling.end = matchEnd(TAIL, text, spelling.end)
    const end = nextLine(text, spelling.end)
    const written = text.slice(spelling.start, spelling.end)
    variables.push({ start, end, name, prefix, spelling, written, value })
    start = end
  }
  return variables
}

function spellingAt(text: string, offset: number, path: string): Span {
  const start = matchEnd(SPACE, text, offset)
  const quote = text.charAt(start)
  if (QUOTE.test(quote)) {
    // The string runs to the first quote without a backslash before it, or else to an earlier one.
    let end: number | undefined
    for (let at = text.indexOf(quote, start + 1); at !== -1; at = text.indexOf(quote, at + 1)) {
      ONLY_A_COMMENT.lastIndex = at + 1
      if (ONLY_A_COMMENT.test(text)) end = at + 1
      if (text[at - 1] !== '\\') break
    }
    if (end) return { start, end }
    if (!text.slice(start + 1, nextLine(text, start)).includes(quote)) {
      throw parseError(path, text, start, 'this quote is not closed', 'dotenv')
    }
  }
  const { length } = matchAt(UNQUOTED, text, start).trimEnd()
  return length === 0 ? { start: offset, end: offset } : { start, end: start + length }
}

function valueSpelled(spelling: string): string {
  const value = spelling.replace(/^(['"`])(.*)\1$/s, '$2').replace(/\r\n?/g, '\n')
  return spelling[0] === '"' ? value.replaceAll('\\n', '\n').replaceAll('\\r', '\r') : value
}
