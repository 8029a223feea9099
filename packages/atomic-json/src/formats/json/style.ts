import { closes, opens, tokenEnd, triviaEnd } from './tokens.js'

/** How a file writes what is added to it. */
export interface Style {
  /** Whether containers are spread over lines. */
  spread: boolean
  /** Whether a short array of scalars stays on one line all the same. */
  shortArrays: boolean
  indent: string
  eol: string
  /** The colon with the spaces around it. */
  colon: string
  /** The space after a comma, and inside braces and brackets, where a container is on one line. */
  gap: string
  bracePad: string
  bracketPad: string
  trailingComma: boolean
  /** Whether characters beyond ASCII are escaped. */
  ascii: boolean
}

/** A file shows its habits early. */
const SAMPLE = 65536

/** An escape that only a writer of pure ASCII makes. Others escape controls, separators and lone surrogates. */
const ASCII_ESCAPE = /(?<!\\)\\u(?:(?!00[0-7]|202[89]|d[89a-f])[\da-f]{4}|d[89ab][\da-f]{2}\\ud[c-f])/i

/** The indent of the first indented comment line in a stretch of white space and comments. */
export const commentIndent = (trivia: string): string | undefined => /[\r\n]([ \t]+)\/[/*]/.exec(trivia)?.[1]

/** The style of a valid text: for each choice, the first instance. `indent` serves if it shows none. */
export function styleOf(text: string, indent: string): Style {
  const seen: Partial<Style> = {}
  /** What comments suggest. It counts where the members say nothing. */
  const hinted: Partial<Style> = {}
  let previous = ''
  let previousEnd = 0
  let depth = 0
  let populated = false
  /** Where the innermost array starts, for as long as it holds only scalars. */
  let list = 0
  for (
    let at = triviaEnd(text, 0);
    at < text.length && previousEnd < SAMPLE;
    at = triviaEnd(text, previousEnd)
  ) {
    const token = text.charAt(at)
    const between = text.slice(previousEnd, at)
    const lineStart = Math.max(between.lastIndexOf('\n'), between.lastIndexOf('\r')) + 1
    const space = /^[ \t]/.test(between) ? ' ' : ''
    const commented = depth === 1 ? commentIndent(between) : undefined
    if (commented) hinted.indent ??= commented
    if (depth > 0 && between.includes('/')) hinted.shortArrays = true
    if (closes(token)) {
      depth--
      if (lineStart > 0 && !opens(previous)) seen.trailingComma ??= previous === ','
      if (list > 0 && previous !== '[') seen.shortArrays ||= !/[\r\n]/.test(text.slice(list, at))
      list = 0
    } else if (depth > 0) {
      populated = true
      if (previous === ':') seen.colon ??= `${text[previousEnd - 2] === ' ' ? ' ' : ''}:${between && ' '}`
      else if (lineStart > 0) seen.indent ??= between.slice(lineStart).replace(/[^ \t].*/s, '')
      else if (previous === ',') seen.gap ??= space
      else if (previous === '{') seen.bracePad ??= space
      else if (previous === '[') seen.bracketPad ??= space
    }
    if (opens(token)) list = depth++ > 0 && token === '[' ? at : 0
    previous = token
    previousEnd = tokenEnd(text, at)
  }

  const spread = populated ? seen.indent !== undefined : (hinted.indent ?? indent) !== ''
  const colon = seen.colon ?? (spread || seen.gap ? ': ' : ':')
  return {
    spread,
    shortArrays: false,
    indent,
    eol: /\r\n?|\n/.exec(text)?.[0] ?? '\n',
    colon,
    gap: colon.endsWith(' ') ? ' ' : '',
    bracePad: '',
    bracketPad: '',
    trailingComma: false,
    ascii: ASCII_ESCAPE.test(text) && !/[\u0080-\uffff]/.test(text),
    ...hinted,
    ...seen,
  }
}
