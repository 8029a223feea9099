// Where each key and table is in a TOML text. The text is known to be valid, so nothing is checked here.
import { parse } from 'smol-toml'
import type { Block } from '../shared/blocks.js'
import { commentsAbove, isCommentLine, lineStart, nextLine, skipSpace } from '../shared/lines.js'
import { matchAt, matchEnd } from '../shared/match.js'
import type { Span } from '../shared/splice.js'
import { endLine, type Lines } from '../shared/text-format.js'
import type { Key } from '../shared/values.js'

/** A value that is written on the spot: after `=`, or as an item between brackets. */
export interface Inline extends Span {
  kind: 'inline'
  assignment?: Assignment
  /** Found when they are first asked for. */
  members?: Map<Key, Definition>
}

/** `key = value`, on lines of its own or in an inline table. */
export interface Assignment extends Span {
  keys: string[]
  keyEnd: number
  valueStart: number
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
  last?: { assignment: Assignment; depth: number }
  /** The sections with a header that it or anything in it has. */
  sections: Section[]
}

export type Definition = Table | { kind: 'tables'; items: Table[] } | Inline
export type TomlText = Lines<Definition>

/** One that is not closed runs to the end, so that no text is scanned twice. */
export const STRING =
  /"""[^"\\]*(?:(?:\\.?|"(?!""))[^"\\]*)*"{0,5}|'''.*?(?:'{3,5}|$)|"[^"\\]*(?:\\.[^"\\]*)*"?|'[^']*'?/sy
/** A date and a time may have a space between them. */
const BARE_VALUE = /[^\s,\]}#]+(?: \d\d:[^\s,\]}#]+)?/y
const BARE_KEY = /[\w-]+/y
const NO_BRACKET_OR_STRING = /[^[\]{}"'#]+/y

/** A whole float, an integer's base, a date and a string's lines are all more than their values tell. */
export function outline(saved: string, value: unknown): TomlText {
  const text = endLine(saved)
  const oddText = (node: Definition, scalar: unknown): string | undefined => {
    if (node.kind !== 'inline') return undefined
    const spelling = text.slice(node.start, node.end)
    return (typeof scalar === 'string' ? spelling.includes('\n') : spelling !== String(scalar))
      ? spelling
      : undefined
  }
  return {
    text,
    saved,
    value,
    root: rootOf(text),
    memberOf: (node, key) => memberOf(text, node, key),
    oddText,
  }
}

function memberOf(text: string, node: Definition, key: Key): Definition {
  if (node.kind === 'tables') return node.items[key as number] as Table
  if (node.kind === 'inline' && !node.members) {
    const table = newTable()
    if (text[node.start] === '{')
      for (const assignment of assignmentsOf(text, node)) define(table, assignment)
    else table.members = new Map(itemsOf(text, node).entries())
    node.members = table.members
  }
  return node.members?.get(key) as Definition
}

function rootOf(text: string): Table {
  const root = newTable()
  let table = root
  let section: Section = { above: 0, start: 0, end: 0 }
  root.section = section
  for (let at = skipSpace(text, 0); at < text.length; at = skipSpace(text, section.end)) {
    if (text[at] !== '[') {
      const assignment = assignmentAt(text, at)
      define(table, assignment)
      section.end = nextLine(text, assignment.end)
      continue
    }
    const start = lineStart(text, at)
    const above = commentsAbove(text, start, section.end)
    takeCommentsBelow(text, section, above)
    const brackets = text[at + 1] === '[' ? 2 : 1
    const { keys, keyEnd } = keyAt(text, at + brackets)
    const header = { start: at, end: skipSpace(text, keyEnd) + brackets }
    section = { above, start, end: nextLine(text, at), header, previous: section }
    const tables = open(root, keys, brackets === 2 ? 'item' : 'table')
    for (const around of tables) around.sections.push(section)
    table = tables.at(-1) as Table
    table.section = section
  }
  takeCommentsBelow(text, section, text.length)
  return root
}

function newTable(): Table {
  return { kind: 'table', members: new Map(), sections: [] }
}

function takeCommentsBelow(text: string, section: Section, limit: number): void {
  while (section.end < limit && isCommentLine(text, section.end)) section.end = nextLine(text, section.end)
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

function define(home: Table, assignment: Assignment): void {
  let table = home
  for (const [index, key] of assignment.keys.entries()) {
    table.last = { assignment, depth: index }
    if (index < assignment.keys.length - 1) table = tableIn(table, key)
    else
      table.members.set(key, {
        kind: 'inline',
        start: assignment.valueStart,
        end: assignment.end,
        assignment,
      })
  }
}

function keyAt(text: string, start: number): { keys: string[]; keyEnd: number } {
  const keys: string[] = []
  for (let at = start; ; at++) {
    at = skipSpace(text, at)
    const bare = matchAt(BARE_KEY, text, at)
    const spelling = bare || matchAt(STRING, text, at)
    keys.push(bare || (parse(`key = ${spelling}`).key as string))
    const keyEnd = at + spelling.length
    at = skipSpace(text, keyEnd)
    if (text[at] !== '.') return { keys, keyEnd }
  }
}

function assignmentAt(text: string, start: number): Assignment {
  const { keys, keyEnd } = keyAt(text, start)
  const valueStart = skipSpace(text, skipSpace(text, keyEnd) + 1)
  return { start, end: valueEnd(text, valueStart), keys, keyEnd, valueStart }
}

function valueEnd(text: string, start: number): number {
  if (!'[{"\''.includes(text.charAt(start))) return matchEnd(BARE_VALUE, text, start)
  let depth = 0
  for (let at = start; ; at = matchEnd(NO_BRACKET_OR_STRING, text, at)) {
    const char = text[at]
    if (char === '[' || char === '{') depth++
    if (char === ']' || char === '}') depth--
    at = char === '#' ? nextLine(text, at) : Math.max(at + 1, matchEnd(STRING, text, at))
    if (depth === 0) return at
  }
}

function membersOf<Member extends Span>(
  text: string,
  list: Span,
  memberAt: (start: number) => Member,
): Member[] {
  const members: Member[] = []
  for (let at = skipSpace(text, list.start + 1); at < list.end - 1; ) {
    const member = memberAt(at)
    members.push(member)
    at = skipSpace(text, member.end)
    if (text[at] === ',') at = skipSpace(text, at + 1)
  }
  return members
}

export function itemsOf(text: string, array: Span): Inline[] {
  return membersOf(text, array, (start) => ({ kind: 'inline', start, end: valueEnd(text, start) }))
}

export function assignmentsOf(text: string, inlineTable: Span): Assignment[] {
  return membersOf(text, inlineTable, (start) => assignmentAt(text, start))
}
