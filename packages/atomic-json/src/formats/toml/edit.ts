// Changes a TOML text where it differs from the new document, and nowhere else.

import { type Container, isObject } from '../../document/tree.js'
import { editBlocks, removeBlock } from '../shared/blocks.js'
import { editBrackets } from '../shared/brackets.js'
import { lineStart, nextLine } from '../shared/lines.js'
import { keepsOrder, type Plan, planItems, splicesIn } from '../shared/plan.js'
import { insertion, type Span, type Splice } from '../shared/splice.js'
import type { Source } from '../shared/text-format.js'
import { editError, type Place, sameValue, valueError } from '../shared/values.js'
import { assignmentsOf, type Definition, itemsOf, outline, type Section, type Table } from './outline.js'
import { hasHeaders, Writer } from './write.js'

export function editDocument(source: Source, old: unknown, next: unknown): Splice[] {
  if (!isObject(next)) throw valueError(source.path, [], 'no object', 'A TOML document must be one.')
  return new Editor(source).table(outline(source.text), old as Container, next, [])
}

class Editor {
  readonly #write: Writer

  constructor(private readonly source: Source) {
    this.#write = new Writer(source)
  }

  table(table: Table, old: Container, next: Container, place: Place): Splice[] {
    const edits: Splice[][] = []
    const kept = new Set<string>()
    for (const [key, member] of table.members) {
      const edit = Object.hasOwn(next, key)
        ? this.#member(member, old[key], next[key], [...place, key])
        : undefined
      if (edit) kept.add(key)
      edits.push(edit ?? this.#remove(member))
    }
    const added = Object.keys(next).filter((key) => !kept.has(key))
    if (added.length > 0) edits.push(this.#add(table, added, next, place))
    return edits.flat()
  }

  /** Gives `undefined` if the member cannot hold the new value in its present form. */
  #member(member: Definition, old: unknown, next: unknown, place: Place): Splice[] | undefined {
    if (sameValue(old, next)) return []
    if (member.kind === 'value') {
      const { valueStart, end } = member.assignment
      return this.#value({ start: valueStart, end }, old, next, place)
    }
    if (member.kind === 'tables') {
      const fits = Array.isArray(next) && hasHeaders(next)
      return fits ? this.#tables(member.items, old as Container[], next as Container[], place) : undefined
    }
    // Without a header, a table exists only through its members.
    const fits = isObject(next) && (member.section || Object.keys(next).length > 0)
    return fits ? this.table(member, old as Container, next, place) : undefined
  }

  #remove(member: Definition): Splice[] {
    const { text } = this.source
    if (member.kind === 'tables') return member.items.flatMap((item) => this.#remove(item))
    if (member.kind === 'value') {
      const start = lineStart(text, member.assignment.start)
      return [removeBlock(text, { above: start, start, end: nextLine(text, member.assignment.end) })]
    }
    const { section, members } = member
    const inside = [...members.values()].flatMap((inner) => this.#remove(inner))
    if (!section) return inside
    return [
      removeBlock(text, section),
      ...inside.filter(({ start }) => start < section.start || start >= section.end),
    ]
  }

  /** New keys go after the table's last, and new tables after its last section. */
  #add(table: Table, keys: string[], next: Container, place: Place): Splice[] {
    const { text, eol } = this.source
    const { section, last, members } = table
    const isInline = (member: Definition): boolean =>
      member.kind === 'value' && text[member.assignment.valueStart] === '{'
    const staysInline = (last && !section) || (place.length > 0 && [...members.values()].some(isInline))
    const indent = last ? text.slice(lineStart(text, last.assignment.start), last.assignment.start) : ''
    const equals =
      last && text.slice(last.assignment.keyEnd, last.assignment.valueStart) === '=' ? '=' : ' = '

    let lines = ''
    const sections: string[] = []
    for (const key of keys) {
      const [value, here] = [next[key], [...place, key]]
      if (hasHeaders(value) && !staysInline) sections.push(this.#write.sections(value, here))
      else lines += indent + this.#write.assignment([...(last?.prefix ?? []), key], value, here, equals) + eol
    }
    const splices = lines === '' ? [] : [this.#addLines(table, lines, place)]
    if (sections.length === 0) return splices
    const end = place.length === 0 ? text.length : (table.final as Section).end
    const isSetApart = lines === '' && (end === 0 || text.endsWith(eol + eol, end))
    return [...splices, insertion(end, (isSetApart ? '' : eol) + sections.join(eol))]
  }

  #addLines({ section, last, first }: Table, lines: string, place: Place): Splice {
    const { text, eol } = this.source
    if (!last && !section) return insertion((first as Section).above, this.#write.header(place) + lines + eol)
    if (last) return { ...insertion(nextLine(text, last.assignment.end), lines), role: 'member' }
    if (section && place.length > 0) return { ...insertion(section.end, lines), role: 'member' }
    return { ...insertion(first?.above ?? text.length, first ? lines + eol : lines), role: 'member' }
  }

  #tables(items: Table[], old: Container[], next: Container[], place: Place): Splice[] {
    const plan = planItems(
      old,
      next,
      (from, to) => this.#member(items[from] as Table, old[from], next[to], [...place, to]) as Splice[],
      (to) => this.#write.sections(next[to] as Container, [...place, to]),
    )
    if (keepsOrder(plan, items.length)) return splicesIn(plan)
    if (items.some(({ scattered }) => scattered)) {
      throw editError(this.source.path, place, 'other tables stand between the parts of one of its items')
    }
    const blocks = items.map(({ section, final }) => ({
      ...(section as Section),
      end: (final as Section).end,
    }))
    return editBlocks(this.source.text, blocks, plan, this.source.eol)
  }

  #value(span: Span, old: unknown, next: unknown, place: Place): Splice[] {
    const { text } = this.source
    if (sameValue(old, next)) return []
    if (Array.isArray(old) && Array.isArray(next)) {
      const items = itemsOf(text, span)
      const neighbour = items[0] ? text.charAt(items[0].start) : ''
      const plan = planItems(
        old,
        next,
        (from, to) => this.#value(items[from] as Span, old[from], next[to], [...place, to]),
        (to) => this.#write.inline(next[to], [...place, to], neighbour),
      )
      return editBrackets(text, span, items, plan)
    }
    if (isObject(old) && isObject(next) && span.end - span.start > '{}'.length) {
      return this.#inlineTable(span, old, next, place)
    }
    return [{ ...span, text: this.#write.inline(next, place, text.slice(span.start, span.end)) }]
  }

  #inlineTable(span: Span, old: Container, next: Container, place: Place): Splice[] {
    const assignments = assignmentsOf(this.source.text, span)
    const plan: Plan = []
    /** For each key path that is kept, whether it is assigned or only the beginning of dotted keys. */
    const kept = new Map<string, 'assigned' | 'dotted'>()
    for (const [from, { keys, valueStart, end }] of assignments.entries()) {
      const value = valueAt(next, keys)
      if (value === undefined) continue
      for (const index of keys.keys()) {
        kept.set(JSON.stringify(keys.slice(0, index + 1)), index < keys.length - 1 ? 'dotted' : 'assigned')
      }
      const splices = this.#value({ start: valueStart, end }, valueAt(old, keys), value, [...place, ...keys])
      plan.push({ from, splices })
    }
    const addMissing = (mapping: Container, prefix: string[]): void => {
      for (const [key, value] of Object.entries(mapping)) {
        const keys = [...prefix, key]
        const form = kept.get(JSON.stringify(keys))
        if (form === 'dotted') addMissing(value as Container, keys)
        if (!form) plan.push(this.#write.assignment(keys, value, [...place, ...keys]))
      }
    }
    addMissing(next, [])
    return editBrackets(this.source.text, span, assignments, plan)
  }
}

function valueAt(mapping: Container, keys: string[]): unknown {
  return keys.reduce<unknown>(
    (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    mapping,
  )
}
