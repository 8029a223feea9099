// Adds, removes and moves members between `[ ]` or `{ }`, as JSON, TOML and YAML all write them:
//
//   open trail ( above lead MEMBER before , trail )* above lead close
import { columnOf } from './lines.js'
import { keepsOrder, type Plan, splicesIn } from './plan.js'
import { applySplices, type Span, type Splice } from './splice.js'

/** How a file writes a list, where the list itself does not show it. */
export interface Manner {
  /** Matches each comment, comma and line ending. */
  marks: RegExp
  eol: string
  /** The indent of the list's line, and of one level. */
  outer: string
  indent: string
  /** The space after a comma, and whether a last member on its own line has one. */
  gap: string
  trailingComma: boolean
}

/** For a format whose comments begin with `#`. */
export function hashManner(eol: string, outer = ''): Manner {
  return { marks: /#.*|,|\r\n?|\n/g, eol, outer, indent: '  ', gap: ' ', trailingComma: false }
}

/** The text between two members. */
interface Gap {
  /** Between the member before and its comma, or the place for one. */
  before: string
  hasComma: boolean
  /** The rest of that member's line, and the comments aligned right below which continue it. */
  trail: string
  /** Whole lines of comments and blank lines, each with the line ending before it. */
  above: string
  /** What precedes the next member on its line, from the line ending on if it is the first there. */
  lead: string
}

export const startsLine = (trivia: string): boolean => /^[\r\n]/.test(trivia)
export const isBlank = (trivia: string): boolean => trivia.trim() === ''
const spaceOf = (trivia: string): string => trivia.replace(/\S.*/s, '')

/** The gap before the member at `index`, or after the last. */
function gapAt(text: string, list: Span, members: Span[], index: number, { marks }: Manner): Gap {
  const start = members[index - 1]?.end ?? list.start + 1
  const trivia = text.slice(start, members[index]?.start ?? list.end - 1)
  let [comma, first, last, column] = [-1, -1, -1, 0]
  for (const { 0: mark, index: at } of trivia.matchAll(marks)) {
    if (mark === ',') [comma, first, last, column] = [at, -1, -1, 0]
    else if (startsLine(mark)) {
      const below = trivia.slice(at + mark.length, at + mark.length + column + 1)
      if (first < 0 && (column === 0 || below.search(/\S/) !== column)) first = at
      last = at
    } else if (last < 0 && index > 0 && /^(#|\/\/)/.test(mark)) column = columnOf(text, start + at)
  }
  const hasComma = comma >= 0
  const before = hasComma ? trivia.slice(0, comma) : first < 0 && index > 0 ? trivia.trimEnd() : ''
  const rest = before.length + Number(hasComma)
  if (first < 0) first = last = rest
  const [trail, above] = [trivia.slice(rest, first), trivia.slice(first, last)]
  return { before, hasComma, trail, above, lead: trivia.slice(last) }
}

/** What goes before a new member that is not the first. */
export function newLead(text: string, list: Span, members: Span[], manner: Manner): string {
  const { above, lead } = gapAt(text, list, members, Math.max(0, members.length - 1), manner)
  if (!startsLine(lead)) return members.length > 1 ? spaceOf(lead) : manner.gap
  if (members.length > 0) return spaceOf(lead)
  const [shown = ''] = /\r?\n[ \t]+(?=\S)/.exec(above) ?? []
  return shown.length > spaceOf(lead).length ? shown : spaceOf(lead) + manner.indent
}

/** Carries out a plan for the `members` of the list at `list`, which includes its brackets. */
export function editBrackets(
  text: string,
  list: Span,
  members: Span[],
  plan: Plan,
  manner: Manner,
): Splice[] {
  const count = members.length
  if (keepsOrder(plan, count)) return splicesIn(plan)
  const order = plan.map((step) => (typeof step === 'string' ? undefined : step.from))
  const heirs = new Map<number, Gap>()
  const gap = (index: number): Gap => heirs.get(index) ?? gapAt(text, list, members, index, manner)

  // Comment lines above a removed member may be about anything, so they pass to whatever follows it.
  const kept = new Set([...order, -1, count])
  for (let index = 0, comments = '', blank = ''; index <= count; index++) {
    if (kept.has(index) && kept.has(index - 1)) continue
    const own = gap(index)
    if (kept.has(index)) {
      heirs.set(index, { ...own, above: comments + (own.above || (index < count ? blank : '')) })
      comments = blank = ''
    } else if (isBlank(own.above)) blank ||= own.above
    else [comments, blank] = [comments + own.above, '']
  }

  const [opening, closing, later] = [gap(0), gap(count), newLead(text, list, members, manner)]
  const firstLead = count > 0 ? spaceOf(opening.lead) : startsLine(later) ? later : ''
  const endsInComma = count > 0 ? closing.hasComma : startsLine(later) && manner.trailingComma
  const usualBefore = count > 1 && isBlank(gap(1).before) ? gap(1).before : ''
  // Comments in an empty list introduce what is added to it.
  let out = opening.trail + (count > 0 ? '' : opening.above)
  let mustBreak = !isBlank(out)
  const begin = (above: string, lead: string, indent: string): void => {
    const breaks = (mustBreak || above !== '') && !startsLine(lead)
    out += above + (breaks ? manner.eol + manner.outer + indent + lead.trimStart() : lead)
  }
  for (const [position, step] of plan.entries()) {
    const from = order[position]
    const member = members[from ?? -1]
    const usual = position === 0 ? firstLead : later
    if (from === undefined) begin('', usual, manner.indent)
    else if (order[position - 1] !== from - 1) {
      const { above, lead } = gap(from)
      begin(above, (position === 0) === (from === 0) ? lead : usual + lead.trimStart(), manner.indent)
    }
    out += typeof step === 'string' ? step : applySplices(text, step.splices, member as Span)
    // Neighbours that stay so keep all that is between them.
    if (from !== undefined && order[position + 1] === from + 1) {
      out += text.slice(member?.end, members[from + 1]?.start)
      continue
    }
    const { before = '', trail = '', hasComma = false } = from === undefined ? {} : gap(from + 1)
    if (position < plan.length - 1 || endsInComma) out += `${hasComma ? before : before || usualBefore},`
    else if (!isBlank(before)) out += before
    out += trail
    mustBreak = !isBlank(trail)
  }
  begin(count > 0 ? closing.above : '', closing.lead, '')
  return [{ start: list.start + 1, end: list.end - 1, text: isBlank(out) ? '' : out }]
}
