// An edit is a list of splices into the old text. What no splice covers keeps its bytes.
import { nextLine } from './lines.js'

export interface Span {
  start: number
  end: number
}

export interface Splice extends Span {
  text: string
  /** `removal` takes out whole lines. `member` is an insertion that goes before the others at its offset. */
  role?: 'removal' | 'member'
}

export function insertion(offset: number, text: string): Splice {
  return { start: offset, end: offset, text }
}

/** The text of `span` with the splices made. `mend` may change each piece, given the splice before it. */
export function applySplices(
  text: string,
  splices: readonly Splice[],
  span: Span,
  mend = (piece: string, _previous?: Splice): string => piece,
): string {
  const rank = ({ role }: Splice): number => (role === 'member' ? 0 : 1)
  let result = ''
  let previous: Splice | undefined
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end || rank(a) - rank(b))) {
    result += mend(text.slice(previous?.end ?? span.start, splice.start), previous) + mend(splice.text)
    previous = splice
  }
  return result + mend(text.slice(previous?.end ?? span.start, span.end), previous)
}

const ENDS_IN_BLANK_LINE = /(?:\r\n|\n|\r(?!\n)){2}$/

/** Where lines are removed from between two blank ones, or from an end, the blank lines that set them apart go too. */
export function spliceLines(text: string, splices: readonly Splice[], span: Span): string {
  let [tail, last, followsRemoval] = ['\n\n', '', false]
  const result = applySplices(text, splices, span, (piece, previous) => {
    followsRemoval ||= previous?.role === 'removal'
    const kept = followsRemoval && ENDS_IN_BLANK_LINE.test(tail) ? piece.replace(/^\s*[\r\n]/, '') : piece
    tail = (tail + kept.slice(-4)).slice(-4)
    last = piece
    followsRemoval &&= !/\S/.test(kept)
    return kept
  })
  return followsRemoval ? result.slice(0, nextLine(result, result.trimEnd().length)) + last : result
}
