// Finding one's way by lines, in a text whose comments begin with `#`.
import { matchAt, matchEnd } from './match.js'

const REST_OF_LINE = /[^\r\n]*(?:\r\n?|\n|$)/y
const COMMENT_OR_SPACE = /[ \t\r\n]+|#[^\r\n]*/y
/** `#!` and `#:` lines are addressed to programs, and must stay at the top. */
const COMMENT_LINE = /[ \t]*#(?![!:])/y

export function lineEndingOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n'
}

export function lineStart(text: string, offset: number): number {
  let start = offset
  while (start > 0 && text[start - 1] !== '\n' && text[start - 1] !== '\r') start--
  return start
}

export const columnOf = (text: string, offset: number): number => offset - lineStart(text, offset)

/** The start of the line after the one that holds `offset`. */
export function nextLine(text: string, offset: number): number {
  return matchEnd(REST_OF_LINE, text, offset)
}

/** The start of the comment lines directly above the line at `start`, of which none begins before `limit`. */
export function commentsAbove(text: string, start: number, limit: number): number {
  let top = start
  while (top > limit) {
    const previous = lineStart(text, top - (text.startsWith('\r\n', top - 2) ? 2 : 1))
    if (previous < limit || !matchAt(COMMENT_LINE, text, previous)) break
    top = previous
  }
  return top
}

/** The end of the comment lines from the line at `start` on, of which each begins before `limit`. */
export function commentsBelow(text: string, start: number, limit: number): number {
  let end = start
  while (end < limit && matchAt(COMMENT_LINE, text, end)) end = nextLine(text, end)
  return end
}

/** The first offset from `offset` on that is neither white space nor in a comment. */
export function skipSpace(text: string, offset: number): number {
  for (let at = offset; ; ) {
    const next = matchEnd(COMMENT_OR_SPACE, text, at)
    if (next === at) return at
    at = next
  }
}

/** The comment that follows `offset` on its line, with the space before it. */
export const commentAfter = (text: string, offset: number): string =>
  matchAt(/[ \t]*#[^\r\n]*/y, text, offset)
