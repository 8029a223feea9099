import type { Manner } from '../shared/brackets.js'
import { lineEndingOf } from '../shared/lines.js'

/** How a file writes what is added to it. */
export interface Style extends Omit<Manner, 'outer'> {
  /** Whether containers are spread over lines. */
  spread: boolean
  /** Whether a short array of scalars stays on one line all the same. */
  shortArrays: boolean
  /** The colon with the spaces around it. */
  colon: string
  /** The space inside braces and brackets, where a container is on one line. */
  bracePad: string
  bracketPad: string
  /** Whether characters beyond ASCII are escaped. */
  ascii: boolean
}

/** A file shows its habits early. */
const SAMPLE = 65536
const STRING_OR_COMMENT = /"(?:[^"\\]|\\.)*"?|\/\/[^\r\n]*|\/\*.*?(?:\*\/|$)/gs

/** An escape that only a writer of pure ASCII makes. Others escape controls, separators and lone surrogates. */
const ASCII_ESCAPE = /(?<!\\)\\u(?:(?!00[0-7]|202[89]|d[89a-f])[\da-f]{4}|d[89ab][\da-f]{2}\\ud[c-f])/i

/** The style of a valid text: for each choice, the first instance. `usual` is the indent if it shows none. */
export function styleOf(text: string, usual: string): Style {
  // Each string is cut down to `"`, and each comment to `/`.
  const sample = text.slice(0, SAMPLE).replace(STRING_OR_COMMENT, (token) => token.charAt(0))
  const bare = sample.replace(/^[\s/]+/, '').replace(/(?<=[\]}])[\s/]+$/, '')
  const first = (pattern: RegExp): string | undefined => pattern.exec(bare)?.[1]
  const shown = first(/[\r\n]([ \t]*)(?![\s/\]},])./)
  const indent = shown ?? first(/[\r\n]([ \t]+)\//) ?? usual
  const spread = /^[[{][\s/]*[^\s/\]}]/.test(bare) ? shown !== undefined : indent !== ''
  const gap = first(/,( ?) *[^\s/\]}]/)
  const colon = first(/( ?: ?)/) ?? (spread || gap ? ': ' : ':')
  const hasArrays = /(?!^)\[\s*[^\s[\]{][^[\]{]*\]/.test(bare)
  return {
    marks: /\/\/[^\r\n]*|\/\*.*?\*\/|,|\r\n?|\n/gs,
    spread,
    shortArrays: hasArrays ? /(?!^)\[ *[^\s[\]{][^[\]{\r\n]*\]/.test(bare) : bare.includes('/'),
    indent,
    eol: lineEndingOf(text),
    colon,
    gap: gap ?? (colon.endsWith(' ') ? ' ' : ''),
    bracePad: first(/\{( ?) *"/) ?? '',
    bracketPad: first(/\[( ?) *[^\s/\]]/) ?? '',
    trailingComma: first(/([^\s/[{])[ \t/]*[\r\n][\s/]*[\]}]/) === ',',
    ascii: ASCII_ESCAPE.test(text) && !/[\u0080-\uffff]/.test(text),
  }
}
