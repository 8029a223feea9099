// The text of new YAML values, indented as the file is.
import { DEFAULT_SCALAR_STYLE_RULES, dump, SCALAR_STYLE, type ScalarStyleRule } from 'js-yaml'
import { type Container, isContainer, Numeral } from '../../document/tree.js'
import type { Slot } from '../shared/lineage.js'
import { columnOf } from '../shared/lines.js'
import { spellNumber } from '../shared/numbers.js'
import type { Source } from '../shared/text-format.js'
import { type Key, keysOf, sizeOf } from '../shared/values.js'
import type { Node, YamlText } from './outline.js'
import { isSameOldType, typeToOthers } from './schema.js'

export type From = Slot<YamlText> | undefined

/** Where a value is bound for: between brackets, or in a block that can or cannot take a string after `|`. */
export type Room = 'flow' | 'quoted' | 'literal'

/** A value's text, apart from any place. Its lines end in LF, and are indented as if it stood in column 0. */
export interface Piece {
  body: string
  /** Whether it is a block mapping or list, a string after `|` or `>`, or anything else. */
  form: 'mapping' | 'list' | 'long' | 'inline'
  /** Its anchor and tag, and the comment on its first line, each with the space before it. */
  properties?: string
  comment?: string
}

/** How far a block is indented from its key, by its kind, and from its dash. */
type Steps = Record<'mapping' | 'list' | 'dash', number>

/** Indents each line but the first, and but for empty ones. */
export const indented = (text: string, by: number): string =>
  text.replace(/\n(?=[^\n])/g, `\n${' '.repeat(by)}`)

export class Writer {
  readonly #steps: Steps

  /** `carry` gives the text that a value had where it came from, changed to suit it. */
  constructor(
    private readonly source: Source<YamlText>,
    private readonly carry: (from: Slot<YamlText>, value: unknown, room: Room) => Piece,
  ) {
    const seen: Partial<Steps> = {}
    for (const { value } of source.outline.documents) noteSteps(source.text, value, seen)
    const mapping = seen.mapping ?? (seen.list || (/^ {2,9}$/.test(source.indent) ? source.indent.length : 2))
    this.#steps = { mapping, list: mapping, dash: 2, ...seen }
  }

  /** A new member with its key or dash. A string that has no text of its own is quoted `like` a neighbour. */
  entry(key: Key, value: unknown, room: Room, from: From, like = ''): string {
    const piece = from ? this.carry(from, value, room) : this.fresh(value, room, undefined, like)
    const rest = this.after(typeof key === 'string' ? ':' : '-', piece)
    if (typeof key === 'number') return room === 'flow' ? rest.slice(1) : `-${rest}`
    const name = this.key(key, room)
    // A key on the line of its colon may have 1,024 characters.
    return name.length < 1024 ? `${name}:${rest}` : `? ${name}${room === 'flow' ? ' ' : '\n'}:${rest}`
  }

  key(key: string, room: Room, replaced = ''): string {
    return this.#string(key, room === 'flow' ? room : 'quoted', replaced)
  }

  /** What follows a dash or a colon. */
  after(indicator: '-' | ':', { body, form, properties = '', comment = '' }: Piece): string {
    if (form === 'inline') return properties + (body && ` ${body}`) + comment
    if (form === 'long') return `${properties} ${body.replace(/$/m, () => comment)}`
    const step = this.#steps[indicator === '-' ? 'dash' : form]
    const isCompact = indicator === '-' && properties + comment === '' && !/^[\s#]/.test(body)
    return isCompact
      ? ' '.repeat(step - 1) + indented(body, step)
      : properties + comment + indented(`\n${body}`, step)
  }

  /** A value that is written anew, in the manner of the text that it replaces. Its members may still be carried. */
  fresh(value: unknown, room: Room, holder?: From, replaced = ''): Piece {
    if (!isContainer(value)) {
      const body = this.#scalar(value, room, replaced)
      return { body, form: /^[|>]/.test(body) ? 'long' : 'inline' }
    }
    const members = keysOf(value).map((key) => {
      const member = (value as Container)[key]
      return this.entry(key, member, room, this.source.lineage.sourceOf(member, key, holder))
    })
    const isList = Array.isArray(value)
    if (room !== 'flow' && sizeOf(value) > 0)
      return { body: members.join('\n'), form: isList ? 'list' : 'mapping' }
    return { body: isList ? `[${members.join(', ')}]` : `{${members.join(', ')}}`, form: 'inline' }
  }

  #scalar(value: unknown, room: Room, replaced: string): string {
    if (typeof value === 'string')
      return isSameOldType(value, replaced) ? value : this.#string(value, room, replaced)
    if (typeof value === 'number' && !Number.isFinite(value))
      return Number.isNaN(value) ? '.nan' : value > 0 ? '.inf' : '-.inf'
    return typeof value === 'number' || value instanceof Numeral
      ? spellNumber(value, replaced)
      : String(value)
  }

  #string(value: string, room: Room, replaced: string): string {
    const choose: ScalarStyleRule = (layout) => {
      if (layout.isKey) return
      // Outer blank lines and indents would make a literal string depend on the lines around it.
      const isFragile = room !== 'literal' || /^\s|\n\n$/.test(value)
      if (value.includes('\n') && isFragile) layout.style = SCALAR_STYLE.DOUBLE_QUOTED
    }
    // Between brackets PyYAML ends a string at a question mark.
    const isMisread = typeToOthers(value) !== 'str' || (room === 'flow' && value.includes('?'))
    const becomesLong = room === 'literal' && value.includes('\n') && !replaced.includes('\\n')
    const text = dump(room === 'flow' ? [value] : { k: value }, {
      flowLevel: room === 'flow' ? 0 : -1,
      indent: Math.max(1, Math.min(this.#steps.mapping, 9)),
      lineWidth: -1,
      forceQuotes: isMisread || (/^["']/.test(replaced) && !becomesLong),
      quoteStyle: replaced[0] === '"' ? 'double' : 'single',
      scalarStyleRules: [...Object.values(DEFAULT_SCALAR_STYLE_RULES), choose],
    })
    return room === 'flow' ? text.slice(1, -2) : text.slice('k: '.length, -1)
  }
}

/** Notes the first instance of each step. */
function noteSteps(text: string, node: Node, seen: Partial<Steps>): void {
  for (const { name, start, value } of node.entries) {
    if (value.kind !== 'block') continue
    const kind = !name ? 'dash' : value.mapping ? 'mapping' : 'list'
    const least = kind === 'dash' ? '- '.length : 0
    seen[kind] ??= Math.max(least, columnOf(text, value.start) - columnOf(text, start))
    noteSteps(text, value, seen)
  }
}
