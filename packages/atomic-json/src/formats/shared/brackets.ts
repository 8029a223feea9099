// Adds, removes and moves members between `[ ]` or `{ }`, as TOML and YAML both write them.
import { lineEndingOf, skipSpace } from './lines.js'
import { keepsOrder, keptIn, type Plan, splicesIn } from './plan.js'
import { applySplices, type Span, type Splice } from './splice.js'

/** The text between two members, less its comma. */
interface Gap {
  /** The comment on the line of the member before. */
  trail: string
  /** The comment lines and blank lines that follow, each after its line ending. */
  lines: string
  /** The space before the next member, with a line ending if that member begins a line. */
  lead: string
  hasComma: boolean
}

function gapBetween(text: string, start: number, end: number): Gap {
  const comma = skipSpace(text, start)
  const hasComma = comma < end
  const before = text.slice(start, comma)
  const space = hasComma ? (/[\r\n]/.test(before) ? before : '') + text.slice(comma + 1, end) : before
  const first = space.search(/[\r\n]/)
  if (first === -1) return { trail: '', lines: '', lead: space, hasComma }
  const last = space.search(/(?:\r\n?|\n)[^\r\n]*$/)
  return { trail: space.slice(0, first), lines: space.slice(first, last), lead: space.slice(last), hasComma }
}

const startsLine = (lead: string): boolean => /^[\r\n]/.test(lead)

/** Carries out a plan for the `members` of the list at `list`, which includes its brackets. */
export function editBrackets(text: string, list: Span, members: Span[], plan: Plan): Splice[] {
  if (keepsOrder(plan, members.length)) return splicesIn(plan)
  const inside = { start: list.start + 1, end: list.end - 1 }
  // The gap at index i comes before member i, and the last before the closing bracket.
  const gaps = [...members, { start: inside.end }].map(({ start }, index) =>
    gapBetween(text, members[index - 1]?.end ?? inside.start, start),
  )
  const gap = (index: number): Gap => gaps[index] as Gap
  const [opening, closing] = [gap(0), gap(members.length)]
  const newLine = gaps.slice(0, -1).findLast(({ lead }) => startsLine(lead))?.lead ?? `${closing.lead}  `
  const lineBreak = startsLine(newLine) ? newLine : `${lineEndingOf(text)} ${newLine}`
  const firstLead = members.length === 0 && startsLine(opening.lead) ? lineBreak : opening.lead
  const laterLead =
    members.length > 1 ? gap(members.length - 1).lead : startsLine(firstLead) ? firstLead : ' '

  // The comment lines above a removed member stay, above the next one that is kept.
  const kept = new Set(keptIn(plan).map(({ from }) => from))
  let left = ''
  for (const [index, own] of gaps.entries()) {
    if (kept.has(index) || own === closing) {
      own.lines = left + own.lines
      left = ''
      continue
    }
    const following = gap(index + 1)
    if (own.lines.includes('#')) left += own.lines
    if (following !== closing && index > 0 && startsLine(own.lead)) following.lead = own.lead
  }

  const out = [opening.trail]
  let mustBreak = opening.trail.includes('#')
  const begin = (lines: string, lead: string): void => {
    out.push(lines, (mustBreak || lines !== '') && !startsLine(lead) ? lineBreak : lead)
  }
  for (const [position, step] of plan.entries()) {
    const comma = position < plan.length - 1 || closing.hasComma ? ',' : ''
    const from = typeof step === 'string' ? undefined : step.from
    begin(
      from === undefined ? '' : gap(from).lines,
      position === 0 ? firstLead : from ? gap(from).lead : laterLead,
    )
    const trail = from === undefined ? '' : gap(from + 1).trail
    out.push(typeof step === 'string' ? step : applySplices(text, step.splices, members[step.from] as Span))
    out.push(comma, trail)
    mustBreak = trail.includes('#')
  }
  begin(closing.lines, closing.lead)
  const content = out.join('')
  return [{ ...inside, text: /\S/.test(content) ? content : '' }]
}
