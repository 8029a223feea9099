// Where each key and table is in a TOML text. The text is known to be valid, so nothing is checked here.
import { parse } from 'smol-toml'
import type { Block } from '../shared/blocks.js'
import {
  commentAfter,
  commentsAbove,
  commentsBelow,
  lineStart,
  nextLine,
  skipSpace,
} from '../shared/lines.js'
import { matchAt, matchEnd } from '../shared/match.js'
import type { Outline } from '../shared/original.js'
import type { Span } from '../shared/splice.js'
import type { Key } from '../shared/values.js'

/** `key = value`, on lines of its own or in an inline table. Or an array's item, which has no keys. */
export interface Inline extends Span {
  kind: 'inline'
  keys: string[]
  keyEnd: number
  valueStart: number
  /** Found when they are first asked for. */
  members?: Map<Key, Definition>
}

/** A header and what follows it, up to the comments that belong to the next. */
export interface Section extends Block {
  /** The header, with its brackets. The lines above the first header have none. */
  header?: Span
  previous?: Section
}

/** A table that is not inline. It has a header, is made by dotted keys, or is only implied by other headers. */
export interface Table {
  kind: 'table'
  members: Map<Key, Definition>
  section?: Section
  /** Its last assignment, and with how many keys that one names this table: none, unless it is dotted. */
  last?: { assignment: Inline; depth: number }
  /** The sections with a header that it or anything in it has. */
  sections: Section[]
}

export type Definition = Table | { kind: 'tables'; items: Table[] } | Inline
export type TomlText = Outline<Definition>

/** By a string's opening quotes, its closing ones and the escapes that may come before those. */
const STOPS: Record<string, RegExp> = { '"': /\\.|"/gs, '"""': /\\.|"{3,5}/gs, "'": /'/g, "'''": /'{3,5}/g }
/** A date and a time may have a space between them. */
const BARE_VALUE = /[^\s,\]}#]+(?: \d\d:[^\s,\]}#]+)?/y
const BARE_KEY = /[\w-]+/y
const NO_BRACKET_OR_STRING = /[^[\]{}"'#]+/y

export const valueSpan = ({ valueStart, end }: Inline): Span => ({ start: valueStart, end })

/** A whole float, an integer's base, a date and a string's lines are all more than their values tell. */
export function outline(text: string, value: unknown): TomlText {
  const oddText = (node: Definition, scalar: unknown): string | undefined => {
    const { valueStart, end } = node as Inline
    const spelling = text.slice(valueStart, end)
    const isOdd = typeof scalar === 'string' ? spelling.includes('\n') : spelling !== String(scalar)
    return isOdd || commentAfter(text, end) ? spelling : undefined
  }
  const memberOf = (node: Definition, key: Key): Definition => {
    if (node.kind === 'tables') return node.items[key as number] as Table
    if (node.kind === 'inline' && !node.members) {
      const table = newTable()
      for (const member of membersOf(text, node)) define(table, member)
      node.members = table.members
    }
    return node.members?.get(key) as Definition
  }
  return { text, value, root: rootOf(text), memberOf, oddText }
}

function rootOf(text: string): Table {
  const root = newTable()
  let table = root
  let section: Section = { above: 0, start: 0, end: 0 }
  root.section = section
  for (let at = skipSpace(text, 0); at < text.length; at = skipSpace(text, section.end)) {
    if (text[at] !== '[') {
      const assignment = inlineAt(text, at, true)
      define(table, assignment)
      section.end = nextLine(text, assignment.end)
      continue
    }
    const start = lineStart(text, at)
    const above = commentsAbove(text, start, section.end)
    section.end = commentsBelow(text, section.end, above)
    const brackets = text[at + 1] === '[' ? 2 : 1
    const { keys, keyEnd } = keyAt(text, at + brackets)
    const header = { start: at, end: skipSpace(text, keyEnd) + brackets }
    section = { above, start, end: nextLine(text, at), header, previous: section }
    const tables = open(root, keys, brackets === 2 ? 'item' : 'table')
    for (const around of tables) around.sections.push(section)
    table = tables.at(-1) as Table
    table.section = section
  }
  section.end = commentsBelow(text, section.end, text.length)
  return root
}

function newTable(): Table {
  return { kind: 'table', members: new Map(), sections: [] }
}

function tableIn(parent: Table, key: string): Table {
  const found = parent.members.get(key) ?? newTable()
  parent.members.set(key, found)
  return (found.kind === 'tables' ? found.items.at(-1) : found) as Table
}

/** The tables that a header passes through, from the root to the one that it opens. */
function open(root: Table, keys: string[], header: 'table' | 'item'): Table[] {
  const tables = [root]
  for (const [index, key] of keys.entries()) {
    const parent = tables[index] as Table
    if (header === 'item' && index === keys.length - 1) {
      const list = parent.members.get(key)
      if (list?.kind === 'tables') list.items.push(newTable())
      else parent.members.set(key, { kind: 'tables', items: [newTable()] })
    }
    tables.push(tableIn(parent, key))
  }
  return tables
}

function define(home: Table, assignment: Inline): void {
  let table = home
  for (const [depth, key] of assignment.keys.entries()) {
    table.last = { assignment, depth }
    if (depth < assignment.keys.length - 1) table = tableIn(table, key)
  }
  table.members.set(assignment.keys.at(-1) ?? table.members.size, assignment)
}

function keyAt(text: string, start: number): { keys: string[]; keyEnd: number } {
  const keys: string[] = []
  for (let at = start; ; at++) {
    at = skipSpace(text, at)
    const bare = matchAt(BARE_KEY, text, at)
    const spelling = bare || text.slice(at, tokenEnd(text, at))
    keys.push(bare || (parse(`key = ${spelling}`).key as string))
    const keyEnd = at + spelling.length
    at = skipSpace(text, keyEnd)
    if (text[at] !== '.') return { keys, keyEnd }
  }
}

function inlineAt(text: string, start: number, hasKey: boolean): Inline {
  const { keys, keyEnd } = hasKey ? keyAt(text, start) : { keys: [], keyEnd: start }
  const valueStart = hasKey ? skipSpace(text, skipSpace(text, keyEnd) + 1) : start
  return { kind: 'inline', start, end: valueEnd(text, valueStart), keys, keyEnd, valueStart }
}

/** The end of the string or comment at `start`, or else of that one character. */
export function tokenEnd(text: string, start: number): number {
  const opener = matchAt(/"""|'''|["']/y, text, start)
  const stop = STOPS[opener]
  if (!stop) return text[start] === '#' ? nextLine(text, start) : start + 1
  stop.lastIndex = start + opener.length
  while (stop.exec(text)?.[0][0] === '\\');
  return stop.lastIndex || text.length
}

function valueEnd(text: string, start: number): number {
  if (!'[{"\''.includes(text.charAt(start))) return matchEnd(BARE_VALUE, text, start)
  let depth = 0
  for (let at = start; ; at = matchEnd(NO_BRACKET_OR_STRING, text, at)) {
    const char = text[at]
    if (char === '[' || char === '{') depth++
    if (char === ']' || char === '}') depth--
    at = tokenEnd(text, at)
    if (depth === 0) return at
  }
}

/** The items of an array, or the assignments of an inline table. */
export function membersOf(text: string, { valueStart, end }: Inline): Inline[] {
  const members: Inline[] = []
  for (let at = skipSpace(text, valueStart + 1); at < end - 1; ) {
    const member = inlineAt(text, at, text[valueStart] === '{')
    members.push(member)
    at = skipSpace(text, member.end)
    if (text[at] === ',') at = skipSpace(text, at + 1)
  }
  return members
}
