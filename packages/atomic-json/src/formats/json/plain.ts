// A plain text is one that JSON.stringify reproduces, given its indent, line ends and trailing white space.
// Everything here runs on every call, so none of it looks at each character from JavaScript.
import { MAX_DEPTH } from '../../errors.js'
import { matchAt } from '../shared/match.js'

/** What `JSON.stringify` leaves open. */
export interface Frame {
  indent: string
  eol: string
  /** The white space after the document. */
  ending: string
}

/** The frame that `text` has if it is plain. `indent` serves where the text shows none. */
export function frameOf(text: string, indent: string): Frame {
  const body = text.trimEnd()
  const [, firstEol, found] = /^[[{](\r?\n)([ \t]*)/.exec(text) ?? []
  const eol = firstEol ?? (text.endsWith('\r\n') ? '\r\n' : '\n')
  const compact = /^(\{[^}]|\[[^\]])/.test(body)
  return {
    indent: found ?? (compact ? '' : indent),
    eol,
    ending: body === '' ? eol : text.slice(body.length),
  }
}

/** The plain text of a value, without the frame's ending. */
export function stringify(value: unknown, { indent, eol }: Frame): string {
  const text = JSON.stringify(value, null, indent)
  return eol === '\n' ? text : text.replaceAll('\n', eol)
}

/** Spelled out, since V8 then skips ahead in the text. With a count it tries every offset. */
const LONG_DIGITS = new RegExp(`${'\\d'.repeat(String(Number.MAX_SAFE_INTEGER).length)}\\d*`, 'g')

/**
 * Whether `text` may hold an integer too long for a double whose digits `matter`. A string that looks like
 * one costs time, and nothing else.
 */
export function hasLongInteger(text: string, matter: (digits: string) => boolean): boolean {
  for (const { 0: digits, index } of text.matchAll(LONG_DIGITS)) {
    const after = text[index + digits.length]
    if (/^[\s:,[-]?$/.test(text.charAt(index - 1)) && after !== '.' && after !== '"' && matter(digits))
      return true
  }
  return false
}

const DESCENT = new RegExp(`(?:[^[\\]{}]{0,64}[[{]){${MAX_DEPTH + 1}}`, 'y')
const DESCENT_PROBE = 65536

/** Whether a large text seems to nest without end, on which `JSON.parse` would spend gigabytes. */
export function seemsBottomless(text: string): boolean {
  for (let probe = DESCENT_PROBE; probe < text.length; probe += DESCENT_PROBE) {
    if (matchAt(DESCENT, text, probe)) return true
  }
  return false
}
