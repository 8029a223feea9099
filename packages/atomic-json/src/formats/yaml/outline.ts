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
} from 'js-yaml'
import { lineStart, nextLine, skipSpace } from '../shared/lines.js'
import { matchEnd } from '../shared/match.js'
import type { Span } from '../shared/splice.js'
import { eventsOf } from './events.js'
import { readingSchema } from './schema.js'

/** A value, without its anchor and tag. One that is left out has no length. */
export interface Node extends Span {
  /** `long` is a scalar after `|` or `>`, and `pair` the mapping without braces in `[a: 1]`. */
  kind: 'scalar' | 'long' | 'alias' | 'block' | 'flow' | 'pair'
  /** Where the comment on its first line would begin. */
  head: number
  tagged: boolean
  entries: Entry[]
}

/** A member of a mapping or a sequence, from its key or dash to the end of its value. */
export interface Entry extends Span {
  /** Its key in the document. An item of a sequence has none. */
  key: string | undefined
  /** The offset after its colon or dash, if it has one. */
  indicator: number | undefined
  value: Node
}

const DIRECTIVE = /%.*/y
const DOCUMENT_START = /---(?=\s|$)/y
const EXPLICIT_KEY = /\?(?=\s)/y
const LONG_HEADER = /[|>][\d+-]*/y
const NO_ENTRIES: Entry[] = []

/** The offset after any directives and `---`. */
export function contentStart(text: string): number {
  let at = skipSpace(text, 0)
  while (text[at] === '%') at = skipSpace(text, matchEnd(DIRECTIVE, text, at))
  return matchEnd(DOCUMENT_START, text, at)
}

/** The top node of a valid text that holds one document. */
export function outline(text: string): Node {
  return new Walk(text).node()
}

class Walk {
  /** The next event is last, so that each can be dropped once it is used. */
  readonly #events: Event[]
  readonly #schema = readingSchema()
  readonly #anchoredKeys = new Map<string, string>()
  /** The end of the last thing that was passed. */
  #at: number

  constructor(private readonly text: string) {
    this.#events = eventsOf(text).reverse()
    this.#events.pop()
    this.#at = contentStart(text)
  }

  node(): Node {
    const event = this.#events.pop() as Event
    if (event.type === EVENT_ID.ALIAS) return this.#leaf('alias', event.anchorStart - 1, event.anchorEnd)
    const { anchorStart, anchorEnd, tagEnd } = event as ScalarEvent
    this.#at = Math.max(this.#at, anchorEnd, tagEnd)
    const isScalar = event.type === EVENT_ID.SCALAR
    if (isScalar && anchorEnd >= 0)
      this.#anchoredKeys.set(this.text.slice(anchorStart, anchorEnd), this.#keyOf(event))
    const node = isScalar ? this.#scalar(event) : this.#collection(event as MappingEvent | SequenceEvent)
    node.tagged = tagEnd >= 0
    return node
  }

  #leaf(kind: Node['kind'], start: number, end: number, head = end): Node {
    this.#at = end
    return { kind, start, end, head, tagged: false, entries: NO_ENTRIES }
  }

  #scalar({ style, valueStart, valueEnd, chomping, indent }: ScalarEvent): Node {
    const { text } = this
    if (valueStart < 0) return this.#leaf('scalar', this.#at, this.#at)
    if (style === SCALAR_STYLE.PLAIN) return this.#leaf('scalar', valueStart, valueEnd)
    if (style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED) {
      return this.#leaf('scalar', valueStart - 1, valueEnd + 1)
    }
    const start = skipSpace(text, this.#at)
    const head = matchEnd(LONG_HEADER, text, start)
    // Empty lines at its end belong to it only after `|+`.
    let end = head
    for (let line = valueStart; line < valueEnd; line = nextLine(text, line)) {
      const { length } = text.slice(line, nextLine(text, line)).replace(/\r?\n?$/, '')
      if (chomping === CHOMPING_MODE.KEEP || (indent >= 0 && length > indent)) end = line + length
    }
    return this.#leaf('long', start, end, head)
  }

  #collection({ type, style, start }: MappingEvent | SequenceEvent): Node {
    const { text } = this
    const isMapping = type === EVENT_ID.MAPPING
    const kind =
      style === COLLECTION_STYLE.BLOCK ? 'block' : isMapping && text[start] !== '{' ? 'pair' : 'flow'
    const head = this.#at
    const entries: Entry[] = []
    if (kind === 'flow') this.#at = start + 1
    while (this.#events.at(-1)?.type !== EVENT_ID.POP) {
      const entryStart = skipSpace(text, this.#at)
      const key = isMapping ? this.#key(entryStart) : undefined
      const indicator = isMapping ? this.#pass(':') : kind === 'block' ? this.#pass('-') : undefined
      const value = this.node()
      entries.push({ start: entryStart, end: value.end, key, indicator, value })
      if (kind === 'flow') this.#pass(',')
    }
    this.#events.pop()
    if (kind === 'flow') this.#at = skipSpace(text, this.#at) + 1
    const first = kind === 'flow' ? start : (entries[0] as Entry).start
    return {
      kind,
      start: first,
      end: this.#at,
      head: kind === 'block' ? head : this.#at,
      tagged: false,
      entries,
    }
  }

  #key(start: number): string {
    const event = this.#events.at(-1) as Event
    this.#at = matchEnd(EXPLICIT_KEY, this.text, start)
    const node = this.node()
    if (event.type === EVENT_ID.SCALAR) return this.#keyOf(event)
    return this.#anchoredKeys.get(this.text.slice(node.start + 1, node.end)) ?? ''
  }

  #keyOf(event: ScalarEvent): string {
    const spelling = getScalarValue(this.text, event)
    const isImplicit = event.style === SCALAR_STYLE.PLAIN && event.tagEnd < 0
    return isImplicit ? String(this.#schema.resolveImplicitScalarTag(spelling).value) : spelling
  }

  /** Moves past `mark` if it comes next, and gives the offset after it. */
  #pass(mark: string): number | undefined {
    const at = skipSpace(this.text, this.#at)
    if (this.text[at] !== mark) return undefined
    this.#at = at + 1
    return this.#at
  }
}

export function columnOf(text: string, offset: number): number {
  return offset - lineStart(text, offset)
}
