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

const byPlace = (a: Span, b: Span): number => a.start - b.start || a.end - b.end

/** The text of `span` with the splices made. */
export function applySplices(text: string, splices: readonly Splice[], span: Span): string {
  let [result, at] = ['', span.start]
  for (const splice of splices.toSorted(byPlace)) {
    result += text.slice(at, splice.start) + splice.text
    at = splice.end
  }
  return result + text.slice(at, span.end)
}

const ENDS_IN_BLANK_LINE = /(?:\r\n|\n|\r(?!\n)){2}$/
const rank = ({ role }: Splice): number => (role === 'member' ? 0 : 1)

/** Where lines are removed from between two blank ones, or from an end, the blank lines that set them apart go too. */
export function spliceLines(text: string, splices: readonly Splice[], span: Span): string {
  let [result, tail, at, followsRemoval] = ['', '\n\n', span.start, false]
  const append = (piece: string): void => {
    const kept = followsRemoval && ENDS_IN_BLANK_LINE.test(tail) ? piece.replace(/^\s*[\r\n]/, '') : piece
    result += kept
    tail = (tail + kept.slice(-4)).slice(-4)
    followsRemoval &&= !/\S/.test(kept)
  }
  for (const splice of splices.toSorted((a, b) => byPlace(a, b) || rank(a) - rank(b))) {
    append(text.slice(at, splice.start))
    append(splice.text)
    followsRemoval ||= splice.role === 'removal'
    at = splice.end
  }
  const rest = text.slice(at, span.end)
  append(rest)
  return followsRemoval ? result.slice(0, nextLine(result, result.trimEnd().length)) + rest : result
}
