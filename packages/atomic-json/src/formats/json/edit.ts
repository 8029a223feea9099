// Changes a JSON text where it differs from the new document, and nowhere else.
import { type Container, isContainer } from '../../document/tree.js'
import { editBrackets, isBlank, newLead, startsLine } from '../shared/brackets.js'
import type { Change } from '../shared/editing.js'
import type { Slot } from '../shared/lineage.js'
import { lineStart } from '../shared/lines.js'
import { matchAt } from '../shared/match.js'
import { planItems } from '../shared/plan.js'
import { applySplices, type Splice } from '../shared/splice.js'
import { areAlike, type Key } from '../shared/values.js'
import { orderOf } from './order.js'
import { type JsonText, type Member, membersOf } from './outline.js'
import { type Printer, print, printMember, quote, SHORT, type Spot } from './print.js'
import { styleOf } from './style.js'
import type { Syntax } from './syntax.js'

/** With the indent of the next line, and its first character if it is not blank. */
const LINE_BREAK = /(?:\r\n?|\n)([ \t]*)(?=(\S)?)/g

export function edit({ outline, lineage, indent }: Change<JsonText>, doc: unknown): string {
  const style = styleOf(outline.text, indent)
  const { eol } = style
  const printer: Printer = {
    style,
    carried: (value, key, spot) => carry(lineage.sourceOf(value, key), value, spot),
  }

  /** The text of `from`, changed to hold `value` and indented for `spot`. */
  function carry(from: Slot<JsonText> | undefined, value: unknown, spot: Spot): string | undefined {
    if (!from) return undefined
    const old = from.outline.syntaxOf(from)
    const { text, start, end } = old
    const isSpread = /[\r\n]/.test(text.slice(start, end))
    const indent = isSpread ? matchAt(/[ \t]*/y, text, lineStart(text, start)) : ''
    const lines = applySplices(text, editValue(old, value, '', { ...spot, indent }), old)
    const moved = (space: string): string =>
      space.startsWith(indent) ? spot.indent + space.slice(indent.length) : space
    return lines.replace(LINE_BREAK, (_, space, isUsed) => eol + (isUsed ? moved(space) : ''))
  }

  function editValue(syntax: Syntax, next: unknown, key: Key, spot: Spot): Splice[] {
    const { text, start, end, value: old } = syntax
    if (lineage.same(old, next)) return []
    const isAlike = areAlike(old, next)
    const from =
      isContainer(next) && !isAlike ? lineage.sourceOf(next, key) : lineage.replacing(old, next, key)
    if (from || !isAlike || isBlank(text.slice(start + 1, end - 1)))
      return [{ start, end, text: carry(from, next, spot) ?? print(next, spot, printer) }]
    return editMembers(syntax, old as Container, next as Container, spot)
  }

  function editMembers(list: Syntax, old: Container, next: Container, spot: Spot): Splice[] {
    const { text, ends } = list
    const members = membersOf(list)
    const manner = { ...style, outer: spot.indent }
    // A new container is laid out as the last of its kind beside it. A long one had to be spread, so shows no habit.
    const examples = ['[', '{'].map((bracket) => {
      const example = members.findLast(
        ({ valueStart, end }) => text[valueStart] === bracket && end - valueStart > 2,
      )
      return example && text.slice(example.valueStart, example.end)
    })
    const spotAfter = (lead: string, value: unknown): Spot => {
      const example = examples[Array.isArray(value) ? 0 : 1]
      const isOneLine = example === undefined ? undefined : !/^.[ \t]*(?:[\r\n]|\/\/)/.test(example)
      return {
        indent: startsLine(lead) ? lead.replace(/^\r?\n?/, '') : spot.indent,
        spread: Array.isArray(old) && example ? !isOneLine : startsLine(lead),
        short: example && example.length <= 2 * SHORT ? isOneLine : undefined,
      }
    }
    const later = newLead(text, list, members, manner)
    const create = (key: Key): string => printMember(key, next[key], spotAfter(later, next[key]), printer)
    const change = (from: number, key: Key): Splice[] => {
      const { key: was, start, valueStart, end } = members[from] as Member
      const lead = /[\r\n][ \t]*$/.exec(text.slice(members[from - 1]?.end ?? list.start, start))?.[0] ?? ''
      const syntax = { text, value: old[was], start: valueStart, end, ends }
      const splices = editValue(syntax, next[key], key, spotAfter(lead, next[key]))
      if (typeof key === 'string' && key !== was)
        splices.push({ start, end: valueStart, text: quote(key, style) + style.colon })
      return splices
    }
    const areArrays = Array.isArray(old) && Array.isArray(next)
    const plan = areArrays ? planItems(old, next, lineage, change, create) : []
    for (const [key, from] of areArrays ? [] : orderOf(members, old, next, lineage.origins)) {
      if (from === undefined) plan.push(create(key as Key))
      else plan.push({ from, splices: key === undefined ? [] : change(from, key) })
    }
    return editBrackets(text, list, members, plan, manner)
  }

  const { text, value } = outline
  const top = { indent: '', spread: style.spread }
  const whole = { start: 0, end: text.length }
  if (value !== undefined) return applySplices(text, editValue(outline, doc, '', top), whole)
  return (isBlank(text) ? '' : /[\r\n]$/.test(text) ? text : text + eol) + print(doc, top, printer) + eol
}
