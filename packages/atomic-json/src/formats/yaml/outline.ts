// Where each node is in a YAML text. The parser's events place the values; the punctuation between them is
// found here, by moving through the text in step with the events.
import {
  CHOMPING_MODE,
  COLLECTION_STYLE,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from 'js-yaml'
import type { Container } from '../../document/tree.js'
import { columnOf, commentAfter, lineStart, nextLine, skipSpace } from '../shared/lines.js'
import { matchEnd } from '../shared/match.js'
import type { Outline } from '../shared/original.js'
import type { Span } from '../shared/splice.js'
import type { Key } from '../shared/values.js'
import { readingSchema, typeToOthers } from './schema.js'

/** A value, without its anchor and tag. One that is left out has no length. */
export interface Node extends Span {
  /** `long` is a scalar after `|` or `>`, `pair` the mapping without braces in `[a: 1]`, `stream` all documents. */
  kind: 'scalar' | 'long' | 'alias' | 'block' | 'flow' | 'pair' | 'stream'
  /** Where the comment on its first line would begin. */
  head: number
  /** The column of the nearest block entry around it. */
  column: number
  entries: Entry[]
  anchor?: Span
  tag?: Span
  /** Whether it is a member of a collection that has a tag. */
  isInTag?: boolean
  /** Whether it is or holds an anchor or an alias. */
  isLinked?: boolean
  /** What an alias stands for. */
  target?: Node
  /** What a mapping reads as, with the keys that it merges. */
  mapping?: Container
  /** A mapping's members, merged ones too. Found when they are first asked for. */
  members?: Map<Key | undefined, Node>
}

/** A member of a mapping or a sequence, from its key or dash to the end of its value. Or a whole document. */
export interface Entry extends Span {
  /** Its key in the document, and how that is written. An item of a sequence has neither, a merge only the latter. */
  key?: string | undefined
  name?: Node | undefined
  /** The offset after its colon, dash or `---`, if it has one. */
  indicator: number | undefined
  value: Node
}

export interface YamlText extends Outline<Node> {
  documents: Entry[]
}

const DIRECTIVE = /%.*/y
const DOCUMENT_START = /---(?=\s|$)/y
const DOCUMENT_END = /\.\.\.(?=\s|$)/y
const EXPLICIT_KEY = /\?(?=\s)/y
const LONG_HEADER = /[|>][\d+-]*/y
const NO_ENTRIES: Entry[] = []
const COMPLEX_KEY = 'a list or a mapping cannot be a key (a value that starts with {{ needs quotes)'

export const isMerge = ({ key, name }: Entry): boolean => key === undefined && name !== undefined
export const resolved = (node: Node): Node => node.target ?? node

/** The mappings or their aliases that a merge key names. An earlier one has the say. */
export function mergedBy({ value }: Entry): Node[] {
  return resolved(value).mapping ? [value] : resolved(value).entries.map((item) => item.value)
}

export function memberOf(holder: Node, key: Key): Node {
  const node = resolved(holder)
  // Most mappings are too small to be worth an index.
  const own = node.entries.length < 16 && node.entries.find((entry) => entry.key === key)
  if (own) return own.value
  return (node.mapping ? membersOf(node).get(key) : node.entries[key as number]?.value) as Node
}

function membersOf(node: Node): Map<Key | undefined, Node> {
  if (node.members) return node.members
  const merged = node.entries.filter(isMerge).flatMap(mergedBy).reverse()
  const own = node.entries.map(({ key, name, value }) => [name && (key ?? '<<'), value] as const)
  node.members = new Map([...merged.flatMap((source) => [...membersOf(resolved(source))]), ...own])
  return node.members
}

/** A tag, a number's spelling, a block's folds and a `yes` without quotes are all more than the values tell. */
export function oddText(text: string, holder: Node, value: unknown): string | undefined {
  const { start, end, tag, kind, isInTag } = resolved(holder)
  const spelling = text.slice(start, end)
  if (tag || isInTag || kind === 'long' || commentAfter(text, holder.end)) return spelling
  if (typeof value === 'string')
    return spelling === value && typeToOthers(value) !== 'str' ? spelling : undefined
  return typeof value === 'boolean' || value === null || spelling === String(value) ? undefined : spelling
}

/** The documents of a text, from its `events` and the `mappings` that were made of those. Both are used up. */
export function documentsOf(text: string, events: Event[], mappings: Container[]): Entry[] {
  const schema = readingSchema()
  const anchors = new Map<string, Node>()
  /** How each anchored scalar reads as a key. */
  const keys = new Map<Node, string>()
  /** The end of the last thing that was passed. */
  let at = 0

  function nextNode(column: number): Node {
    const event = events.pop() as ScalarEvent | MappingEvent
    const anchor = event.anchorEnd < 0 ? undefined : { start: event.anchorStart - 1, end: event.anchorEnd }
    const name = anchor ? text.slice(event.anchorStart, anchor.end) : ''
    if ((event as Event).type === EVENT_ID.ALIAS && anchor)
      return { ...leaf('alias', anchor.start, anchor.end, column), target: anchors.get(name), isLinked: true }
    at = Math.max(at, event.anchorEnd, event.tagEnd)
    const node = event.type === EVENT_ID.SCALAR ? scalar(event, column) : collection(event, column)
    if (event.tagEnd >= 0) node.tag = { start: event.tagStart, end: event.tagEnd }
    for (const { value } of node.tag ? node.entries : []) value.isInTag = true
    if (!anchor) return node
    if (event.type === EVENT_ID.SCALAR) keys.set(node, keyOf(event))
    anchors.set(name, node)
    return Object.assign(node, { anchor, isLinked: true })
  }

  function leaf(kind: Node['kind'], start: number, end: number, column: number, head = end): Node {
    at = end
    return { kind, start, end, head, column, entries: NO_ENTRIES }
  }

  function scalar({ style, valueStart, valueEnd, chomping, indent }: ScalarEvent, column: number): Node {
    if (valueStart < 0) return leaf('scalar', at, at, column)
    if (style === SCALAR_STYLE.PLAIN) return leaf('scalar', valueStart, valueEnd, column)
    if (style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED)
      return leaf('scalar', valueStart - 1, valueEnd + 1, column)
    const start = skipSpace(text, at)
    const head = matchEnd(LONG_HEADER, text, start)
    // Empty lines at its end belong to it only after `|+`.
    let end = head
    for (let line = valueStart; line < valueEnd; line = nextLine(text, line)) {
      const { length } = text.slice(line, nextLine(text, line)).replace(/\r?\n?$/, '')
      if (chomping === CHOMPING_MODE.KEEP || (indent >= 0 && length > indent)) end = line + length
    }
    return leaf('long', start, end, column, head)
  }

  function collection({ type, style, start }: MappingEvent | SequenceEvent, column: number): Node {
    const isMapping = type === EVENT_ID.MAPPING
    const mapping = isMapping ? mappings.pop() : undefined
    const kind =
      style === COLLECTION_STYLE.BLOCK ? 'block' : isMapping && text[start] !== '{' ? 'pair' : 'flow'
    const before = at
    const first = kind === 'flow' ? start : skipSpace(text, before)
    const inner = kind === 'block' ? columnOf(text, first) : column
    const entries: Entry[] = []
    if (kind === 'flow') at = start + 1
    while (events.at(-1)?.type !== EVENT_ID.POP) {
      const entryStart = skipSpace(text, at)
      const [name, key] = isMapping ? nextKey(entryStart, inner) : []
      const indicator = isMapping ? pass(/:/y) : kind === 'block' ? pass(/-/y) : undefined
      const value = nextNode(inner)
      entries.push({ start: entryStart, end: value.end, key, name, indicator, value })
      if (kind === 'flow') pass(/,/y)
    }
    events.pop()
    if (kind === 'flow') at = skipSpace(text, at) + 1
    const isLinked = entries.some(({ name, value }) => name?.isLinked || value.isLinked)
    const head = kind === 'block' ? before : at
    return { kind, start: first, end: at, head, column, entries, isLinked, mapping }
  }

  function nextKey(start: number, column: number): [name: Node, key: string | undefined] {
    const event = events.at(-1) as Event
    at = matchEnd(EXPLICIT_KEY, text, start)
    const name = nextNode(column)
    const key = event.type === EVENT_ID.SCALAR ? keyOf(event) : keys.get(resolved(name))
    if (key === undefined) YAMLException.throwAt(text, start, COMPLEX_KEY)
    return [name, key === '<<' && name.end - name.start === key.length ? undefined : key]
  }

  function keyOf(event: ScalarEvent): string {
    const spelling = getScalarValue(text, event)
    const tag = text.slice(event.tagStart, event.tagEnd)
    const isTyped = tag ? /^!!(null|bool|int|float)$/.test(tag) : event.style === SCALAR_STYLE.PLAIN
    return isTyped ? String(schema.resolveImplicitScalarTag(spelling).value) : spelling
  }

  /** Moves past `mark` if it comes next, and gives the offset after it. */
  function pass(mark: RegExp): number | undefined {
    const start = skipSpace(text, at)
    const end = matchEnd(mark, text, start)
    if (end === start) return undefined
    at = end
    return end
  }

  // The next of each is last, so that it can be dropped once it is used.
  events.reverse()
  mappings.reverse()
  const documents: Entry[] = []
  while (events.pop()) {
    while (pass(DOCUMENT_END));
    const start = lineStart(text, skipSpace(text, at))
    while (pass(DIRECTIVE));
    const indicator = pass(DOCUMENT_START)
    if (!indicator) at = skipSpace(text, at)
    const value = nextNode(0)
    events.pop()
    const previous = documents.at(-1)
    if (previous) previous.end = start
    documents.push({ start, end: text.length, indicator, value })
  }
  return documents
}
