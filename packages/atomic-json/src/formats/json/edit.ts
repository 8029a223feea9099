// Changes a JSON text where it differs from the new document, and nowhere else.
import { type Container, isContainer } from '../../document/tree.js'
import { editBrackets, isBlank, newLead, startsLine } from '../shared/brackets.js'
import type { Change } from '../shared/editing.js'
import type { Slot } from '../shared/lineage.js'
import { lineStart } from '../shared/lines.js'
import { type Plan, planItems } from '../shared/plan.js'
import { applySplices, type Span, type Splice } from '../shared/splice.js'
import { areAlike, type Key } from '../shared/values.js'
import { orderOf } from './order.js'
import { type JsonText, type Member, membersOf } from './outline.js'
import { type Printer, print, quote, SHORT, type Spot } from './print.js'
import { styleOf } from './style.js'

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
    const { text } = from.outline
    const span = from.outline.spanOf(from)
    const isSpread = /[\r\n]/.test(text.slice(span.start, span.end))
    const [indent = ''] = (isSpread && /^[ \t]*/.exec(text.slice(lineStart(text, span.start)))) || []
    const lines = applySplices(
      text,
      editValue(from.outline, span, from.value, value, '', { ...spot, indent }),
      span,
    )
    const moved = (space: string): string =>
      space.startsWith(indent) ? spot.indent + space.slice(indent.length) : space
    return lines.replace(
      /(?:\r\n?|\n)([ \t]*)(?=(\S)?)/g,
      (_, space, isUsed) => eol + (isUsed ? moved(space) : ''),
    )
  }

  function editValue(
    file: JsonText,
    span: Span,
    old: unknown,
    next: unknown,
    key: Key,
    spot: Spot,
  ): Splice[] {
    if (lineage.same(old, next)) return []
    const { start, end } = span
    const isAlike = areAlike(old, next)
    const from =
      isContainer(next) && !isAlike ? lineage.sourceOf(next, key) : lineage.replacing(old, next, key)
    if (from || !isAlike || isBlank(file.text.slice(start + 1, end - 1)))
      return [{ start, end, text: carry(from, next, spot) ?? print(next, spot, printer) }]
    return editMembers(file, span, old as Container, next as Container, spot)
  }

  function editMembers(file: JsonText, span: Span, old: Container, next: Container, spot: Spot): Splice[] {
    const { text } = file
    const members = membersOf(file, span.start)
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
    const later = newLead(text, span, members, manner)
    const create = (key: Key): string => {
      const here = spotAfter(later, next[key])
      const value = printer.carried?.(next[key], key, here) ?? print(next[key], here, printer)
      return typeof key === 'string' ? quote(key, style) + style.colon + value : value
    }
    const change = (from: number, key: Key): Splice[] => {
      const { key: was, start, valueStart, end } = members[from] as Member
      const lead = /[\r\n][ \t]*$/.exec(text.slice(members[from - 1]?.end ?? span.start, start))?.[0] ?? ''
      const splices = editValue(
        file,
        { start: valueStart, end },
        old[was],
        next[key],
        key,
        spotAfter(lead, next[key]),
      )
      if (typeof key === 'string' && key !== was)
        splices.push({ start, end: valueStart, text: quote(key, style) + style.colon })
      return splices
    }
    const plan: Plan =
      Array.isArray(old) && Array.isArray(next) ? planItems(old, next, lineage, change, create) : []
    for (const [key, from] of Array.isArray(old) ? [] : orderOf(members, old, next, lineage.origins))
      plan.push(
        from === undefined
          ? create(key as Key)
          : { from, splices: key === undefined ? [] : change(from, key) },
      )
    return editBrackets(text, span, members, plan, manner)
  }

  const { text, value } = outline
  const top = { indent: '', spread: style.spread }
  if (value !== undefined)
    return applySplices(text, editValue(outline, outline, value, doc, '', top), {
      start: 0,
      end: text.length,
    })
  return (isBlank(text) ? '' : /[\r\n]$/.test(text) ? text : text + eol) + print(doc, top, printer) + eol
}
