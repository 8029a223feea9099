// Changes a TOML text where it differs from the new document, and nowhere else.
//
// Headers and keys are spelled from the place that a value is bound for, so the same walk also renames a table
// where it stands, and gives its text for another place.

import { type Container, isObject, own } from '../../document/tree.js'
import { editBlocks, removeBlock } from '../shared/blocks.js'
import { editBrackets, hashManner } from '../shared/brackets.js'
import type { Slot } from '../shared/lineage.js'
import { lineStart, nextLine } from '../shared/lines.js'
import { keepsOrder, type Plan, planItems, renamesIn, splicesIn } from '../shared/plan.js'
import { insertion, type Splice, spliceLines } from '../shared/splice.js'
import type { Source } from '../shared/text-format.js'
import { areAlike, editError, type Key, type Place, sameValue, sizeOf, valueError } from '../shared/values.js'
import {
  type Definition,
  type Inline,
  membersOf,
  type Section,
  type Table,
  type TomlText,
  valueSpan,
} from './outline.js'
import { hasHeaders, Writer } from './write.js'

export function editDocument(source: Source<TomlText>, next: unknown): Splice[] {
  if (!isObject(next)) throw valueError(source.path, [], 'no object', 'A TOML document must be one.')
  const { root, value } = source.outline
  return new Editor(source).table(root as Table, value as Container, next, [], false)
}

/** The sections of a table that have another table's before them, its first apart. */
const strays = ({ sections }: Table): Section[] =>
  sections.filter(({ previous }, index) => index > 0 && previous !== sections[index - 1])

const endOf = ({ sections }: Table): number => (sections.at(-1) as Section).end

class Editor {
  readonly #write: Writer

  constructor(private readonly source: Source<TomlText>) {
    this.#write = new Writer(source, (from, value, place) => this.#carry(from, value, place))
  }

  /** `from` may be in another file, so it is edited by an editor of that text. */
  #carry(from: Slot<TomlText>, value: unknown, place: Place): string | undefined {
    const { outline, node, value: old } = from
    const editor = new Editor({ ...this.source, text: outline.text })
    const carried =
      node.kind === 'inline'
        ? spliceLines(outline.text, editor.#value(node, old, value, place), valueSpan(node))
        : editor.#sectionsText(node as Table, old, value, place)
    return carried?.replace(/\r?\n/g, this.source.eol)
  }

  #sectionsText(table: Table, old: unknown, value: unknown, place: Place): string | undefined {
    const { sections, section, last } = table
    const [first] = sections
    // An item starts with its own header, and dotted keys have none to take along.
    const suits = typeof place.at(-1) === 'number' ? section === first : section ? section.header : !last
    const splices = first && suits && this.#member(table, old, value, place, true)
    if (!splices) return undefined
    const { text, eol } = this.source
    splices.push({ start: first.above, end: first.start, text: '' })
    const others = new Set(strays(table))
    for (const [index, part] of sections.entries())
      if (others.has(part))
        splices.push({ start: (sections[index - 1] as Section).end, end: part.above, text: eol })
    return spliceLines(text, splices, { start: first.above, end: endOf(table) })
  }

  /** `hasMoved` says that `place` is not where the text has it. */
  table(table: Table, old: Container, next: Container, place: Place, hasMoved: boolean): Splice[] {
    const header = hasMoved && table.section?.header
    const edits: Splice[][] = header ? [[{ ...header, text: this.#write.header(place) }]] : []
    const renames = renamesIn(old, next, this.source.lineage)
    const kept = new Set<Key>()
    for (const [was, member] of table.members) {
      const key = renames.get(was) ?? was
      const edit = Object.hasOwn(next, key)
        ? this.#member(member, old[was], next[key], [...place, key], hasMoved || key !== was)
        : undefined
      if (edit) kept.add(key)
      edits.push(edit ?? this.#remove(member))
    }
    const added = Object.keys(next).filter((key) => !kept.has(key))
    if (added.length > 0) edits.push(this.#add(table, added, next, place))
    return edits.flat()
  }

  /** Gives `undefined` if the member cannot hold the new value where it is. */
  #member(
    member: Definition,
    old: unknown,
    next: unknown,
    place: Place,
    hasMoved: boolean,
  ): Splice[] | undefined {
    const isSame = sameValue(old, next)
    if (isSame && !hasMoved) return []
    if (member.kind === 'inline') {
      const { start, keyEnd, keys } = member
      const named = place.slice(-keys.length)
      const splices = this.#value(member, old, next, place)
      if (named.every((key, index) => key === keys[index])) return splices
      return [{ start, end: keyEnd, text: this.#write.keys(place, keys.length) }, ...splices]
    }
    const from = isSame ? undefined : this.source.lineage.replacing(old, next, place.at(-1) as Key)
    if (member.kind === 'tables') {
      const fits = !from && Array.isArray(next) && hasHeaders(next)
      return fits ? this.#tables(member.items, old as Container[], next, place, hasMoved) : undefined
    }
    // Without a header, a table exists only through its members.
    if (!from && isObject(next) && (member.section || sizeOf(next) > 0))
      return this.table(member, old as Container, next, place, hasMoved)
    if (!member.last || member.sections.length > 0 || (from && hasHeaders(next, from))) return undefined
    // The last of its dotted keys takes the new value, and keeps its comment.
    const { start, end, keyEnd, valueStart } = member.last.assignment
    return [
      ...this.#remove(member).filter((line) => line.end < end),
      { start, end: keyEnd, text: this.#write.keys(place, member.last.depth) },
      { start: valueStart, end, text: this.#write.inline(next, place, from) },
    ]
  }

  #remove(member: Definition): Splice[] {
    const { text } = this.source
    if (member.kind === 'tables') return member.items.flatMap((item) => this.#remove(item))
    if (member.kind === 'inline') {
      const start = lineStart(text, member.start)
      return [removeBlock(text, { above: start, start, end: nextLine(text, member.end) })]
    }
    const { section, members } = member
    const inside = [...members.values()].flatMap((inner) => this.#remove(inner))
    if (!section) return inside
    const elsewhere = inside.filter(({ start }) => start < section.start || start >= section.end)
    return [removeBlock(text, section), ...elsewhere]
  }

  /** New keys go after the table's last, and new tables after its last section. */
  #add(table: Table, keys: string[], next: Container, place: Place): Splice[] {
    const { text, eol } = this.source
    const { section, last, members } = table
    const isInline = (member: Definition): boolean =>
      member.kind === 'inline' && text[member.valueStart] === '{'
    const prefersInline = place.length > 0 && [...members.values()].some(isInline)
    const indent = last ? text.slice(lineStart(text, last.assignment.start), last.assignment.start) : ''
    const equals =
      last && text.slice(last.assignment.keyEnd, last.assignment.valueStart) === '=' ? '=' : ' = '

    let lines = ''
    const sections: string[] = []
    for (const key of keys) {
      const [value, here] = [next[key], [...place, key]]
      const from = this.source.lineage.sourceOf(value, key)
      const staysInline = (last && !section) || (prefersInline && !from)
      if (hasHeaders(value, from) && !staysInline) sections.push(this.#write.sections(value, here, from))
      else lines += indent + this.#write.line(value, here, from, (last?.depth ?? 0) + 1, equals)
    }
    const splices = lines === '' ? [] : [this.#addLines(table, lines, place)]
    if (sections.length === 0) return splices
    const end = place.length === 0 ? text.length : endOf(table)
    const isSetApart = lines === '' && (end === 0 || text.endsWith(eol + eol, end))
    return [...splices, insertion(end, (isSetApart ? '' : eol) + sections.join(eol))]
  }

  #addLines({ section, last, sections: [first] }: Table, lines: string, place: Place): Splice {
    const { text, eol } = this.source
    if (!last && !section)
      return insertion((first as Section).above, this.#write.header(place) + eol + lines + eol)
    if (last) return { ...insertion(nextLine(text, last.assignment.end), lines), role: 'member' }
    if (section?.header) return { ...insertion(section.end, lines), role: 'member' }
    return { ...insertion(first?.above ?? text.length, first ? lines + eol : lines), role: 'member' }
  }

  #tables(items: Table[], old: Container[], next: Container[], place: Place, hasMoved: boolean): Splice[] {
    const { text, eol, path, lineage } = this.source
    const edit = (from: number, to: number): Splice[] =>
      this.#member(items[from] as Table, old[from], next[to], [...place, to], hasMoved) as Splice[]
    const create = (to: number): string =>
      this.#write.sections(next[to] as Container, [...place, to], lineage.sourceOf(next[to], to))
    const plan = planItems(old, next, lineage, edit, create)
    if (keepsOrder(plan, items.length)) return splicesIn(plan)
    if (items.some((item) => strays(item).length > 0))
      throw editError(path, place, 'other tables stand between the parts of one of its items')
    const blocks = items.map((item) => ({ ...(item.section as Section), end: endOf(item) }))
    return editBlocks(text, blocks, plan, eol)
  }

  #value(node: Inline, old: unknown, next: unknown, place: Place): Splice[] {
    const { text, eol, lineage } = this.source
    if (sameValue(old, next)) return []
    const span = valueSpan(node)
    const written = text.slice(span.start, span.end)
    const from = lineage.replacing(old, next, place.at(-1) as Key)
    if (from || !areAlike(old, next) || written === '{}')
      return [{ ...span, text: this.#write.inline(next, place, from, written) }]
    const members = membersOf(text, node)
    const plan = isObject(old)
      ? this.#planTable(members, old, next as Container, place)
      : this.#planArray(members, old as unknown[], next as unknown[], place)
    return editBrackets(text, span, members, plan, hashManner(eol))
  }

  #planArray(items: Inline[], old: unknown[], next: unknown[], place: Place): Plan {
    const { text, lineage } = this.source
    const neighbour = items[0] ? text.charAt(items[0].start) : ''
    const edit = (from: number, to: number): Splice[] =>
      this.#value(items[from] as Inline, old[from], next[to], [...place, to])
    const create = (to: number): string =>
      this.#write.member(next[to], [...place, to], 0, undefined, neighbour)
    return planItems(old, next, lineage, edit, create)
  }

  #planTable(assignments: Inline[], old: Container, next: Container, place: Place): Plan {
    const renames = renamesIn(old, next, this.source.lineage)
    const plan: Plan = []
    /** For each key path that is kept, whether it is assigned or only the beginning of dotted keys. */
    const kept = new Map<string, 'assigned' | 'dotted'>()
    for (const [from, member] of assignments.entries()) {
      const keys = member.keys.map((key, index) => (index === 0 ? (renames.get(key) ?? key) : key))
      const value = valueAt(next, keys)
      if (value === undefined) continue
      for (const index of keys.keys())
        kept.set(JSON.stringify(keys.slice(0, index + 1)), index < keys.length - 1 ? 'dotted' : 'assigned')
      const splices = this.#member(member, valueAt(old, member.keys), value, [...place, ...keys], true)
      plan.push({ from, splices: splices as Splice[] })
    }
    const addMissing = (mapping: Container, prefix: string[]): void => {
      for (const [key, value] of Object.entries(mapping)) {
        const keys = [...prefix, key]
        const form = kept.get(JSON.stringify(keys))
        if (form === 'dotted') addMissing(value as Container, keys)
        if (!form) plan.push(this.#write.member(value, [...place, ...keys], keys.length))
      }
    }
    addMissing(next, [])
    return plan
  }
}

function valueAt(mapping: Container, keys: string[]): unknown {
  return keys.reduce<unknown>((value, key) => (isObject(value) ? own(value, key) : undefined), mapping)
}
