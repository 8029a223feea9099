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

const LEADING_BLANK_LINES = /^\s*[\r\n]/
const ENDS_IN_BLANK_LINE = /(?:\r\n|\n|\r(?!\n)){2}$/

/**
 * The text of `span` with the splices made. Where lines are removed from between two blank ones, or from an
 * end, the blank lines that set them apart go too.
 */
export function applySplices(text: string, splices: readonly Splice[], span: Span): string {
  const rank = ({ role }: Splice): number => (role === 'member' ? 0 : 1)
  const pieces: string[] = []
  let tail = '\n\n'
  let followsRemoval = false
  const emit = (piece: string): void => {
    const kept =
      followsRemoval && ENDS_IN_BLANK_LINE.test(tail) ? piece.replace(LEADING_BLANK_LINES, '') : piece
    pieces.push(kept)
    tail = (tail + kept.slice(-4)).slice(-4)
    followsRemoval &&= !/\S/.test(kept)
  }

  let at = span.start
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end || rank(a) - rank(b))) {
    emit(text.slice(at, splice.start))
    emit(splice.text)
    followsRemoval ||= splice.role === 'removal'
    at = splice.end
  }
  const rest = text.slice(at, span.end)
  emit(rest)
  const result = pieces.join('')
  return followsRemoval ? result.slice(0, nextLine(result, result.trimEnd().length)) + rest : result
}
