// Changes a YAML document where it differs from the new value, and nowhere else. Nodes are visited in the order
// of the new text, so that each alias is judged by the anchors above it.

import { type Container, isContainer } from '../../document/tree.js'
import { editBrackets, hashManner } from '../shared/brackets.js'
import type { Slot } from '../shared/lineage.js'
import { columnOf, commentAfter, nextLine } from '../shared/lines.js'
import { matchEnd } from '../shared/match.js'
import { type Plan, planItems, renamesIn } from '../shared/plan.js'
import { insertion, type Span, type Splice, spliceLines } from '../shared/splice.js'
import type { Source } from '../shared/text-format.js'
import { areAlike, type Key, sameValue, sizeOf } from '../shared/values.js'
import { Anchors, inherited, mergedValue } from './anchors.js'
import { blocksOf, editEntries, linesEnd, roomAt } from './blocks.js'
import { editLongString } from './long-strings.js'
import { type Entry, isMerge, memberOf, type Node, type YamlText } from './outline.js'
import { fitsTag } from './schema.js'
import { indented, type Piece, type Room, Writer } from './write.js'

const REST_OF_LINE = /[^\r\n]*/y
/** The kinds of node whose text can stand in each room. */
const FITS = {
  flow: 'alias scalar flow',
  quoted: 'alias scalar flow block',
  literal: 'alias scalar flow block long',
}

export class Editor {
  readonly #write: Writer
  #anchors = new Anchors()
  /** The text that is being visited, which is another file's while a value is carried from there. */
  #outline: YamlText
  /** Whether that is being copied, so that its anchors stay where they are. */
  #isCopy = false

  constructor(private readonly source: Source<YamlText>) {
    this.#outline = source.outline
    this.#write = new Writer(source, (from, value, room) => this.#carry(from, value, room))
  }

  document({ value: root }: Entry, old: unknown, next: unknown): Splice[] {
    const { text, eol } = this.source
    this.#anchors = new Anchors()
    const inside =
      root.kind !== 'long' || sameValue(old, next) ? this.#inside(root, old, next, 'quoted') : undefined
    if (inside) return inside
    const lines = this.newDocument(next, 'quoted')
    const properties = [root.anchor, root.tag].flatMap((span) => (span ? { ...span, text: '' } : []))
    if (root.kind === 'block') {
      const end = linesEnd(text, root.end, columnOf(text, root.start))
      return [...properties, ...editEntries(text, eol, root, []), insertion(end, lines)]
    }
    const lead = columnOf(text, root.start) > 0 ? eol : ''
    return [...properties, { start: root.start, end: root.end, text: lead + lines.slice(0, -eol.length) }]
  }

  newDocument(value: unknown, room: Room = 'literal'): string {
    this.#anchors = new Anchors()
    const from = isContainer(value) ? this.source.lineage.sourceOf(value, '') : undefined
    const { body, properties } = from
      ? this.#carry(from, value, room)
      : this.#write.fresh(value, sizeOf(value) > 0 ? room : 'quoted')
    return this.#placed(`${properties ? `${properties.trim()}\n` : ''}${body}`, 0) + this.source.eol
  }

  #placed(lines: string, column: number): string {
    return indented(lines, column).replaceAll('\n', this.source.eol)
  }

  #slice({ start, end }: Span): string {
    return this.#outline.text.slice(start, end)
  }

  /** Notes the node's anchor as defined here, and gives it. Gives nothing if it belongs elsewhere. */
  #anchor(node: Node, value: unknown): string {
    if (!node.anchor || this.#isCopy || this.#anchors.values.has(node)) return ''
    this.#anchors.define(node, this.#slice(node.anchor), value)
    return ` ${this.#slice(node.anchor)}`
  }

  /** The anchor and tag that `node` has once it holds `next`. */
  #properties(node: Node, old: unknown, next: unknown): string {
    const tag = node.tag && this.#slice(node.tag)
    return this.#anchor(node, next) + (tag && fitsTag(tag, old, next) ? ` ${tag}` : '')
  }

  /** Edits a node where it stands. Gives `undefined` if it has to be written anew. */
  #inside(node: Node, old: unknown, next: unknown, room: Room): Splice[] | undefined {
    const splices = this.#content(node, old, next, room)
    if (!splices || !node.anchor || this.#anchor(node, next)) return splices
    const { start, end } = node.anchor
    return [{ start: this.#outline.text[start - 1] === ' ' ? start - 1 : start, end, text: '' }, ...splices]
  }

  /** As `#inside`, without the node's own anchor. */
  #content(node: Node, old: unknown, next: unknown, room: Room): Splice[] | undefined {
    const [{ text }, { eol }] = [this.#outline, this.source]
    if (node.target) return this.#anchors.holds(node, next) ? [] : undefined
    if (!(node.isLinked && node.entries.length > 0) && sameValue(old, next)) return []
    const areStrings = typeof old === 'string' && typeof next === 'string'
    if (areStrings && room !== 'flow' && this.#slice(node).includes('\n')) {
      // A single line that has nothing to do with a script is no edit of it.
      const isEdit = !old.includes('\n') || next.includes('\n') || next.startsWith(old.slice(0, 8))
      return isEdit ? editLongString(text, node, old, next) : undefined
    }
    if (!areAlike(old, next)) return undefined
    const plan = (): Plan => this.#plan(node, old as Container, next as Container)
    if (node.kind === 'flow' && (sizeOf(old) > 0 || this.#slice(node).includes('#')))
      return editBrackets(text, node, node.entries, plan(), hashManner(eol, ' '.repeat(node.column + 1)))
    return node.kind === 'block' && sizeOf(next) > 0 ? editEntries(text, eol, node, plan()) : undefined
  }

  #plan(node: Node, old: Container, next: Container): Plan {
    const [{ text }, { eol, lineage }] = [this.#outline, this.source]
    const { entries } = node
    const isBlock = node.kind === 'block'
    const column = isBlock ? columnOf(text, node.start) : node.column
    const room = isBlock ? roomAt(text, node.end, column) : 'flow'
    const last = entries.at(-1)?.value
    // A new string in a list is quoted as the last item is.
    const quote = Array.isArray(old) && last?.kind === 'scalar' ? /^["']?/.exec(this.#slice(last))?.[0] : ''
    const create = (key: Key, from = lineage.sourceOf(next[key], key)): string => {
      const lines = this.#placed(this.#write.entry(key, next[key], room, from, quote), column)
      return isBlock ? ' '.repeat(column) + lines + eol : lines
    }
    if (Array.isArray(old) && Array.isArray(next)) {
      const edit = (from: number, to: number): Splice[] =>
        this.#entry(entries[from] as Entry, old[from], next[to], to, isBlock)
      return planItems(old, next, lineage, edit, create)
    }

    const renames = renamesIn(old, next, lineage)
    const plan: Plan = []
    const own = new Set<string>()
    let merged: Container = {}
    for (const [from, entry] of entries.entries()) {
      const { key: was = '', name, value } = entry as Entry & { name: Node }
      const key = renames.get(was) ?? was
      if (isMerge(entry)) {
        // It cannot stay if it would bring in a key that is not wanted.
        const written = value.mapping && mergedValue(node, value, next)
        const valueFor = (source: Node): unknown =>
          (source === value && written) || source.mapping || this.#anchors.values.get(source.target)
        const given = inherited(node, valueFor)
        if (!given || Object.keys(given).some((name) => !Object.hasOwn(next, name))) continue
        merged = given
        plan.push({ from, splices: written ? this.#entry(entry, value.mapping, written, '<<', isBlock) : [] })
      } else if (Object.hasOwn(next, key)) {
        own.add(key)
        const named = this.#inside(name, was, key, 'flow')
        if (!named) this.#anchor(name, key)
        const splices = named ?? [{ ...name, text: this.#write.key(key, room, this.#slice(name)) }]
        plan.push({ from, splices: splices.concat(this.#entry(entry, old[was], next[key], key, isBlock)) })
      }
    }
    for (const key of Object.keys(next)) {
      if (own.has(key) || (Object.hasOwn(merged, key) && sameValue(merged[key], next[key]))) continue
      // A key that came from a merge starts from the text that it had there.
      const isEdit = Object.hasOwn(old, key) && !lineage.replacing(old[key], next[key], key)
      const from = isEdit ? { outline: this.#outline, node: memberOf(node, key), value: old[key] } : undefined
      plan.push(create(key, from))
    }
    return plan
  }

  #entry(entry: Entry, old: unknown, next: unknown, key: Key, isBlock: boolean): Splice[] {
    const { text } = this.#outline
    const { value: node, indicator } = entry
    const room = isBlock ? roomAt(text, node.end, node.column) : 'flow'
    const stays = sameValue(old, next) || this.#anchors.holds(node, next)
    const from = stays ? undefined : this.source.lineage.replacing(old, next, key)
    const inside = from ? undefined : this.#inside(node, old, next, room)
    if (inside) return inside
    let piece = from
      ? this.#carry(from, next, room)
      : this.#anew({ outline: this.#outline, node, value: old }, next, room)
    if (from && !/ &/.test(piece.properties ?? '') && piece.body[0] !== '*')
      piece = { ...piece, properties: this.#anchor(node, next) + (piece.properties ?? '') }

    const after = (comment: string): string =>
      this.#placed(this.#write.after(entry.name ? ':' : '-', { ...piece, comment }), node.column)
    if (entry.name && indicator === undefined)
      return [insertion(node.end, `${isBlock ? this.source.eol + ' '.repeat(node.column) : ''}:${after('')}`)]
    const isOneLine = piece.form === 'inline' && !piece.body.includes('\n')
    const start = Math.min(node.start, node.anchor?.start ?? node.start, node.tag?.start ?? node.start)
    if (!isBlock || (isOneLine && node.kind !== 'block' && node.kind !== 'long'))
      return [{ start, end: node.end, text: start === node.end ? after('') : after('').slice(1) }]
    if (isOneLine && node.kind === 'block' && nextLine(text, node.head) <= node.start)
      return [
        { start: indicator as number, end: node.head, text: after('') },
        ...editEntries(text, this.source.eol, node, []),
      ]
    const comment = commentAfter(text, node.head) || (piece.comment ?? '')
    return [{ start: indicator as number, end: matchEnd(REST_OF_LINE, text, node.end), text: after(comment) }]
  }

  /** A value in the place of `slot`, which keeps what it can: its anchor, its tag, its type, its members' text. */
  #anew(slot: Slot<YamlText>, value: unknown, room: Room): Piece {
    const { node, value: old } = slot
    if (node.target) {
      // If the anchor has gone, the first alias that has its value takes it over.
      const isGone = sameValue(old, value) && !this.#anchors.values.has(node.target)
      return this.#carry({ ...slot, node: node.target, isGone }, value, room)
    }
    const piece = this.#write.fresh(value, room, slot, node.kind === 'scalar' ? this.#slice(node) : '')
    return { ...piece, properties: this.#properties(node, old, value) }
  }

  #carry(from: Slot<YamlText>, value: unknown, room: Room): Piece {
    const [outline, isCopy] = [this.#outline, this.#isCopy]
    this.#outline = from.outline
    this.#isCopy ||= !from.isGone || from.outline !== this.source.outline
    const piece = this.#ownText(from, value, room) ?? this.#anew(from, value, room)
    this.#outline = outline
    this.#isCopy = isCopy
    return piece
  }

  /** The text of `from`, changed to hold `value`, if it can stand in that `room`. */
  #ownText({ node, value: old, key, isGone }: Slot<YamlText>, value: unknown, room: Room): Piece | undefined {
    const { text } = this.#outline
    const { kind } = node
    const breaksFlow = kind === 'scalar' && /^$|^(?!["']).*[,[\]{}?]/s.test(this.#slice(node))
    if (!FITS[room].includes(kind) || (room === 'flow' && breaksFlow)) return undefined
    const splices = this.#content(node, old, value, room)
    if (!splices) return undefined
    const hasComment =
      room !== 'flow' && (kind === 'block' || (isGone && key !== undefined && kind !== 'long'))
    const comment = hasComment ? commentAfter(text, node.head) : ''
    const properties = this.#properties(node, old, value)
    const unindented = (span: Span, column: number): string =>
      spliceLines(text, splices, span).replace(new RegExp(`(?:\\r\\n?|\\n) {0,${column}}`, 'g'), '\n')
    if (kind !== 'block') {
      const body = unindented(node, node.column)
      // A line that goes on from a string or a list must be indented, which at the top of a document it need not be.
      const safe = kind === 'long' || !/\n[^\s\]}]/.test(body) ? body : indented(body, 2)
      return { body: safe, form: kind === 'long' ? 'long' : 'inline', properties, comment }
    }
    const blocks = blocksOf(text, node)
    const column = columnOf(text, node.start)
    const below = node.head === node.start ? (blocks[0]?.above as number) : nextLine(text, node.head)
    const span = { start: Math.min(below, node.start), end: blocks.at(-1)?.end as number }
    const body = unindented(span, column).replace(new RegExp(`^ {0,${column}}|\\n$`, 'g'), '')
    return { body, form: node.mapping ? 'mapping' : 'list', properties, comment }
  }
}
