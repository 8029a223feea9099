import { closes, isTrivia, jsonc, opens, Token } from './jsonc.js'

/** How a file writes what is added to it. */
export interface Style {
  /** Whether containers are spread over lines. */
  spread: boolean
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

/** The style of a valid text: for each choice, the first instance. `indent` serves if it has no members. */
export function styleOf(text: string, indent: string): Style {
  const seen: Partial<Style> = {}
  const scanner = jsonc().createScanner(text, false)
  let previous = 0
  let previousEnd = 0
  let depth = 0
  let populated = false
  for (
    let token: number = scanner.scan();
    token !== Token.end && previousEnd < SAMPLE;
    token = scanner.scan()
  ) {
    if (isTrivia(token)) continue
    const between = text.slice(previousEnd, scanner.getTokenOffset())
    const lineStart = Math.max(between.lastIndexOf('\n'), between.lastIndexOf('\r')) + 1
    const space = /^[ \t]/.test(between) ? ' ' : ''
    if (closes(token)) {
      depth--
      if (lineStart > 0 && !opens(previous)) seen.trailingComma ??= previous === Token.comma
    } else if (depth > 0) {
      populated = true
      if (previous === Token.colon)
        seen.colon ??= `${text[previousEnd - 2] === ' ' ? ' ' : ''}:${between && ' '}`
      else if (lineStart > 0) seen.indent ??= /^[ \t]*/.exec(between.slice(lineStart))?.[0]
      else if (previous === Token.comma) seen.gap ??= space
      else if (previous === Token.openBrace) seen.bracePad ??= space
      else if (previous === Token.openBracket) seen.bracketPad ??= space
    }
    if (opens(token)) depth++
    previous = token
    previousEnd = scanner.getPosition()
  }

  const spread = populated ? seen.indent !== undefined : indent !== ''
  const colon = seen.colon ?? (spread || seen.gap ? ': ' : ':')
  return {
    spread,
    indent,
    eol: /\r\n?|\n/.exec(text)?.[0] ?? '\n',
    colon,
    gap: colon.endsWith(' ') ? ' ' : '',
    bracePad: '',
    bracketPad: '',
    trailingComma: false,
    ascii: ASCII_ESCAPE.test(text) && !/[\u0080-\uffff]/.test(text),
    ...seen,
  }
}

/** The style of `JSON.stringify` with this indent. */
export function plainStyle(indent: string): Style {
  const spread = indent !== ''
  const colon = spread ? ': ' : ':'
  return {
    spread,
    indent,
    eol: '\n',
    colon,
    gap: '',
    bracePad: '',
    bracketPad: '',
    trailingComma: false,
    ascii: false,
  }
}
