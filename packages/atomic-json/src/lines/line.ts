// One line of a log: its text from a record, and its record from its bytes.
import { Draft } from '../document/draft.js'
import { decode } from '../document/encoding.js'
import { documentOf } from '../document/source.js'
import { JsonError } from '../errors.js'
import { closes, opens, stringStop } from '../formats/json/tokens.js'
import type { Settings } from '../options.js'

export const NEWLINE = 10
const SPACE = 32

/** The record's line, with its end, and the record as it will be read back. */
export function lineOf(record: unknown, settings: Settings): [line: string, stored: unknown] {
  const draft = new Draft({ text: '', encoding: 'utf8' }, settings)
  const checked = draft.editing.check(record)
  return [draft.render(checked).text, checked.value]
}

/** A line's text and its record, which is `undefined` for a blank one. */
export function parseLine(bytes: Buffer, line: number, settings: Settings): [text: string, record: unknown] {
  try {
    const { text, encoding } = decode(bytes, settings.path)
    if (encoding.startsWith('utf16')) throw utf16Error(settings.path)
    return [text, documentOf({ text: text.trimEnd() }, settings)]
  } catch (error) {
    if (!(error instanceof JsonError) || error.line === undefined) throw error
    error.message = error.message.replace(/(?<= at line )\d+(?=, column)/, String(line))
    throw Object.assign(error, { line })
  }
}

function utf16Error(path: string): JsonError {
  return new JsonError('EJSONPARSE', path, `${path} is encoded as UTF-16. Save the log as UTF-8.`)
}

/**
 * Just past the line at `start`, or no further than `start` if it is not whole yet. The file's last line needs
 * no line end if it shows where it stops, as an object does and a number does not.
 */
export function lineEnd(piece: Buffer, start: number, isLast: boolean, path: string): number {
  let end = piece.indexOf(NEWLINE, start) + 1
  if (end > 0) return end
  const rest = piece.subarray(start)
  if (isLast)
    return /[[{"]|true|false|null/.test(rest.toString('latin1')) && !isTorn(rest, path) ? piece.length : start
  // The blanks that replaced a torn record do not count towards the length of the next.
  for (end = start; piece[end] === SPACE; ) end++
  return end
}

/** The start of a number, which may have had more digits, or of `true`, `false` or `null`. */
const CUT_SHORT = /^(\xef\xbb\xbf)?[ \t]*([-\d][-+.\deE]*|t|tru?|f|fal?|fals|n|nul?)$/

/** Whether a last line without an end is the start of a record, or what a power cut left of one. */
export function isTorn(bytes: Buffer, path: string): boolean {
  const text = bytes.toString('latin1')
  if (text.includes('\0\0')) return true
  if (/^\0($|[^\0]\0)|^\xff\xfe/.test(text)) throw utf16Error(path)
  if (CUT_SHORT.test(text) || /^[^\0]+\0$/.test(text)) return true
  let depth = 0
  for (let at = 0; at < text.length; at++) {
    if (opens(text[at])) depth++
    else if (closes(text[at])) depth--
    else if (text[at] === '"') at = stringStop(text, at)
    else continue
    // Anything else that ends a string early is a mistake in a whole line, and is for a person to repair.
    if (at === text.length || text[at] === '\\') return text.length - at < '\\u0000'.length
  }
  return depth > 0
}
