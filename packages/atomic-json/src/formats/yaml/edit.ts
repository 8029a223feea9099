// Changes a YAML text where it differs from the new document, and nowhere else.

import { type Container, isContainer, isObject } from '../../document/tree.js'
import { type Block, editBlocks } from '../shared/blocks.js'
import { editBrackets } from '../shared/brackets.js'
import { commentsAbove, lineStart, nextLine } from '../shared/lines.js'
import { matchAt, matchEnd } from '../shared/match.js'
import { keepsOrder, keptIn, type Plan, planItems, splicesIn } from '../shared/plan.js'
import { applySplices, insertion, type Splice } from '../shared/splice.js'
import type { Source } from '../shared/text-format.js'
import { editError, type Place, sameValue } from '../shared/values.js'
import { columnOf, type Entry, type Node, outline } from './outline.js'
import { type LongStrings, sizeOf, Writer } from './write.js'

const COMMENT = /[ \t]+#[^\r\n]*/y
const REST_OF_LINE = /[^\r\n]*/y
const SPACE = /[ \t\r\n]*/y

export function editDocument(source: Source, old: unknown, next: unknown): Splice[] {
  const root = old === undefined ? undefined : outline(source.text)
  return new Editor(source, new Writer(source, root)).document(root, old, next)
}

function shareAMember(a: unknown, b: unknown): boolean {
  return isContainer(a) && isContainer(b) && Object.keys(a).some((key) => sameValue(a[key], b[key]))
}

class Editor {
  constructor(
    private readonly source: Source,
    private readonly write: Writer,
  ) {}

  document(root: Node | undefined, old: unknown, next: unknown): Splice[] {
    const { text, eol } = this.source
    if (!root) return [insertion(text.length, this.write.block(next, 0, 'literal') + eol)]
    const inside = this.#inside(root, old, next, [])
    if (inside) return inside
    const lines = this.write.block(next, 0, 'quoted')
    if (root.kind === 'block')
      return [
        ...this.#block(root, []),
        insertion(this.#linesEnd(root.end, columnOf(text, root.start)), lines + eol),
      ]
    return [{ start: root.start, end: root.end, text: (columnOf(text, root.start) > 0 ? eol : '') + lines }]
  }

  /** Edits a collection's members. Gives `undefined` if the node has to be written anew. */
  #inside(node: Node, old: unknown, next: unknown, place: Place): Splice[] | undefined {
    if (sameValue(old, next)) return []
    const { path, text } = this.source
    if (node.kind === 'alias') throw editError(path, place, 'that value is a YAML alias')
    const isAlike = Array.isArray(old) ? Array.isArray(next) : isObject(old) && isObject(next)
    const hasComment = (): boolean => text.slice(node.start, node.end).includes('#')
    if (isAlike && node.kind === 'flow' && (sizeOf(old) > 0 || node.tagged || hasComment())) {
      return editBrackets(text, node, node.entries, this.#plan(node, old, next, place))
    }
    if (isAlike && node.kind === 'block' && sizeOf(next) > 0)
      return this.#block(node, this.#plan(node, old, next, place))
    if (node.tagged)
      throw editError(path, place, 'that value has a YAML tag, which says how it is to be read')
    return undefined
  }

  #plan(node: Node, old: unknown, next: unknown, place: Place): Plan {
    const { text, eol, path } = this.source
    const { entries } = node
    const isBlock = node.kind === 'block'
    const column = isBlock ? columnOf(text, node.start) : 0
    const edit = (from: number, before: unknown, value: unknown, key: string | number): Splice[] => {
      const entry = entries[from] as Entry
      const inside = this.#inside(entry.value, before, value, [...place, key])
      return (
        inside ?? (isBlock ? this.#replaceInBlock(entry, column, value) : this.#replaceInFlow(entry, value))
      )
    }
    const longStrings = isBlock ? this.#longStrings(node.end, column) : 'quoted'
    const create = (member: Container | unknown[]): string =>
      isBlock
        ? ' '.repeat(column) + this.write.block(member, column, longStrings) + eol
        : this.write.flow(member).slice(1, -1)

    const last = entries.at(-1)?.value
    const quote = /^["']/.exec(last?.kind === 'scalar' ? text.charAt(last.start) : '')?.[0]
    /** A string is quoted as the last item is. */
    const createItem = (item: unknown): string => {
      if (!quote || typeof item !== 'string') return create([item])
      const spelling = this.write.flow(item, quote)
      return isBlock ? `${' '.repeat(column)}- ${spelling}${eol}` : spelling
    }

    if (Array.isArray(old) && Array.isArray(next)) {
      return planItems(
        old,
        next,
        (from, to) => edit(from, old[from], next[to], to),
        (to) => createItem(next[to]),
      )
    }
    const [before, now] = [old as Container, next as Container]
    const plan: Plan = []
    const own = new Set<string>()
    for (const [from, { key = '' }] of entries.entries()) {
      own.add(key)
      // A merge key has an entry, and no value of its own.
      if (!Object.hasOwn(before, key)) plan.push({ from, splices: [] })
      else if (Object.hasOwn(now, key)) plan.push({ from, splices: edit(from, before[key], now[key], key) })
    }
    for (const [key, value] of Object.entries(now)) {
      const merged = Object.hasOwn(before, key) ? before[key] : undefined
      if (own.has(key) || sameValue(merged, value)) continue
      // An override would have to repeat the other members, which would then no longer follow their anchor.
      if (shareAMember(merged, value))
        throw editError(path, [...place, key], 'that value comes from a YAML merge key')
      plan.push(create({ [key]: value }))
    }
    return plan
  }

  #block(node: Node, plan: Plan): Splice[] {
    const { text, eol } = this.source
    if (keepsOrder(plan, node.entries.length)) return splicesIn(plan)
    const blocks = this.#blocksOf(node)
    const [first, last] = [blocks[0] as Block, blocks.at(-1) as Block]
    const isSpaced =
      blocks.length > 1 && blocks.slice(1).every(({ above }) => text.endsWith(eol + eol, above))
    const indent = ' '.repeat(node.start - first.start)
    if (text.startsWith(indent, first.start)) return editBlocks(text, blocks, plan, isSpaced ? eol : '')
    // The first entry shares its line with a dash. It is given an indent like the others, and whichever
    // entry then comes first is put after the dash.
    keptIn(plan)
      .find(({ from }) => from === 0)
      ?.splices.push({ start: first.start, end: node.start, text: indent })
    const lines = applySplices(text, editBlocks(text, blocks, plan, isSpaced ? eol : ''), {
      start: first.start,
      end: last.end,
    })
    return [{ start: node.start, end: last.end, text: lines.slice(matchEnd(SPACE, lines, 0)) }]
  }

  #blocksOf({ entries, start: first, head }: Node): Block[] {
    const { text } = this.source
    const column = columnOf(text, first)
    let limit = head === first ? 0 : head
    const blocks = entries.map((entry) => {
      const start = lineStart(text, entry.start)
      const above = commentsAbove(text, start, limit)
      limit = this.#linesEnd(entry.end, column)
      return { above, start, end: limit }
    })
    // Comments at the very top are about the file, unless the next entry has its own too.
    const [top, second] = blocks
    if (top?.above === 0 && second?.above === second?.start) top.above = top.start
    return blocks
  }

  /** The end of the line at `offset`, and of the comment lines below it that are indented past `column`. */
  #linesEnd(offset: number, column: number): number {
    const { text } = this.source
    for (let end = nextLine(text, offset); ; ) {
      const following = matchEnd(SPACE, text, end)
      if (text[following] !== '#' || columnOf(text, following) <= column) return end
      end = nextLine(text, following)
    }
  }

  /** A literal string would take in the indented comments and spaces below it, and needs a last line ending. */
  #longStrings(offset: number, column: number): LongStrings {
    const { text, endsMidLine } = this.source
    const end = nextLine(text, offset)
    const hasMoreBelow = this.#linesEnd(offset, column) > end || /[ \t][\r\n]/.test(matchAt(SPACE, text, end))
    return hasMoreBelow || (endsMidLine && end === text.length) ? 'quoted' : 'literal'
  }

  #replaceInFlow({ key, indicator, value: node, start, end }: Entry, value: unknown): Splice[] {
    const { text } = this.source
    if (key !== undefined && indicator === undefined)
      return [{ start, end, text: this.write.flow({ [key]: value }).slice(1, -1) }]
    const space = node.start === node.end ? ' ' : ''
    return [{ start: node.start, end, text: space + this.write.flow(value, text.charAt(node.start)) }]
  }

  #replaceInBlock({ key, indicator, value: node, start }: Entry, column: number, value: unknown): Splice[] {
    const { text } = this.source
    const longStrings = this.#longStrings(node.end, column)
    if (indicator === undefined) {
      return [{ start, end: node.end, text: this.write.block({ [key as string]: value }, column, 'quoted') }]
    }
    const lines = this.write.after(key === undefined ? '-' : ':', value, column, longStrings)
    const firstLineEnd = lines.search(/[\r\n]|$/)
    const isScalar = sizeOf(value) === 0 && firstLineEnd === lines.length

    if (isScalar && node.kind === 'block' && nextLine(text, node.head) <= node.start) {
      return [insertion(node.head, lines), ...this.#block(node, [])]
    }
    if (isScalar && node.kind !== 'block' && node.kind !== 'long') {
      const space = node.start === node.end ? ' ' : ''
      return [
        {
          start: node.start,
          end: node.end,
          text: space + this.write.scalar(value, text.slice(node.start, node.end)),
        },
      ]
    }
    const comment = matchAt(COMMENT, text, node.head)
    const end = matchEnd(REST_OF_LINE, text, node.end)
    return [
      { start: indicator, end, text: lines.slice(0, firstLineEnd) + comment + lines.slice(firstLineEnd) },
    ]
  }
}
