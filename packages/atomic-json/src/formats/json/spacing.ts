import type { Entry } from './entries.js'
import { isBlank, type Layout, type Member, spaceOf, startsLine } from './layout.js'
import { SHORT, type Spot } from './print.js'
import { commentIndent, type Style } from './style.js'

/** Comment lines above a removed member may be about anything, so they pass to whatever follows it. */
export function keptComments(
  { members, below }: Layout,
  entries: Entry[],
): { aboves: Map<Member, string>; below: string } {
  const aboves = new Map<Member, string>()
  if (members.every(({ above }) => above === '')) return { aboves, below }
  const kept = new Set(entries.map(({ member }) => member))
  let comments = ''
  let blankLines = ''
  for (const member of members) {
    if (kept.has(member)) {
      aboves.set(member, comments + (member.above || blankLines))
      comments = ''
      blankLines = ''
    } else if (isBlank(member.above)) {
      blankLines ||= member.above
    } else {
      comments += member.above
      blankLines = ''
    }
  }
  return { aboves, below: comments + below }
}

/** How a container sets its members apart, for those that are new or have moved. */
interface Spacing {
  first: string
  next: string
  newLine: string
  before: string
  trailingComma: boolean
  /** Whether the items of this array are spread over lines, where they show it. */
  spread: boolean | undefined
}

export function spacingOf(layout: Layout, isArray: boolean, spot: Spot, style: Style, text: string): Spacing {
  const { members, below, tail } = layout
  const shown = members.length === 0 ? commentIndent(below) : undefined
  const newLine =
    style.eol + (shown && shown.length > spot.indent.length ? shown : spot.indent + style.indent)
  const [first] = members
  const last = members.at(-1)
  if (!first || !last) {
    const open = startsLine(tail)
    const [lead, next] = open ? [newLine, newLine] : ['', style.gap]
    return {
      first: lead,
      next,
      newLine,
      before: '',
      trailingComma: open && style.trailingComma,
      spread: undefined,
    }
  }
  const opening = isArray ? text.slice(last.valueStart, Math.min(last.end, last.valueStart + 80)) : ''
  return {
    first: spaceOf(first.lead),
    next: first !== last || startsLine(last.lead) ? spaceOf(last.lead) : style.gap,
    newLine,
    before: isBlank(first.before) ? first.before : '',
    trailingComma: layout.trailingComma,
    spread: /^[[{]\s*[^\s\]}]/.test(opening) ? /^.[ \t]*([\r\n]|\/\/)/.test(opening) : undefined,
  }
}

/** Whether a short container goes on one line, judged by the last of its kind beside it. */
export function staysShort(value: unknown, { examples }: Layout): boolean | undefined {
  const example = examples[Array.isArray(value) ? '[' : '{']
  // One that is long had to be spread, and so shows no habit.
  if (example === undefined || example.length > 2 * SHORT) return undefined
  return !/[\r\n]/.test(example)
}
