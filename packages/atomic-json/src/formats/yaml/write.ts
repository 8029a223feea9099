// The text of new YAML values, indented as the file is.
import {
  DEFAULT_SCALAR_STYLE_RULES,
  type DumpOptions,
  dump,
  SCALAR_STYLE,
  type ScalarStyleRule,
} from 'js-yaml'
import { type Container, isContainer } from '../../document/tree.js'
import type { Source } from '../shared/text-format.js'
import { columnOf, type Node } from './outline.js'
import { isSameOldType, writingSchema } from './schema.js'

/** Whether a string of several lines is written after `|`, or in double quotes on one line. */
export type LongStrings = 'literal' | 'quoted'

/** How far a block is indented from its key, by its kind, and from its dash. */
interface Steps {
  mapping: number
  list: number
  dash: number
}

export const sizeOf = (value: unknown): number => (isContainer(value) ? Object.keys(value).length : 0)

export class Writer {
  readonly #schema = writingSchema()
  readonly #steps: Steps

  constructor(
    private readonly source: Source,
    root: Node | undefined,
  ) {
    const seen: Partial<Steps> = {}
    if (root) noteSteps(source.text, root, seen)
    const mapping = seen.mapping ?? (seen.list || (/^ {2,9}$/.test(source.indent) ? source.indent.length : 2))
    this.#steps = { mapping, list: mapping, dash: 2, ...seen }
  }

  /** A value as the lines of a block, without the first one's indent or the last one's ending. */
  block(value: unknown, column: number, longStrings: LongStrings): string {
    if (sizeOf(value) === 0) return this.#indented(this.#dump(value, longStrings), column)
    const members = Array.isArray(value)
      ? value.map((item) => `-${this.after('-', item, column, longStrings)}`)
      : Object.entries(value as Container).map(
          ([key, member]) => this.#key(key, column) + this.after(':', member, column, longStrings),
        )
    return members.join(this.source.eol + ' '.repeat(column))
  }

  /** What follows the dash or colon of an entry that starts at `column`. */
  after(indicator: '-' | ':', value: unknown, column: number, longStrings: LongStrings): string {
    const { mapping, list, dash } = this.#steps
    if (sizeOf(value) === 0) {
      const indent = indicator === '-' ? 2 : Math.min(mapping, 9)
      return this.#indented(this.#dump({ k: value }, longStrings, { indent }).slice('k:'.length), column)
    }
    if (indicator === '-') return ' '.repeat(dash - 1) + this.block(value, column + dash, longStrings)
    const inner = column + (Array.isArray(value) ? list : mapping)
    return this.source.eol + ' '.repeat(inner) + this.block(value, inner, longStrings)
  }

  /** A key with its colon. */
  #key(key: string, column: number): string {
    return this.#indented(this.#dump({ [key]: 0 }, 'quoted').slice(0, -' 0'.length), column)
  }

  #indented(text: string, column: number): string {
    const { eol } = this.source
    return text.replace(/\n(?=(\n)?)/g, (_, blank) => (blank ? eol : eol + ' '.repeat(column)))
  }

  /** A value on one line, for a place inside brackets. */
  flow(value: unknown, replaced = ''): string {
    return this.#dump([value], 'quoted', { flowLevel: 0, ...quotesOf(replaced, value) }).slice(1, -1)
  }

  /** A scalar on one line, for a place in a block. */
  scalar(value: unknown, replaced: string): string {
    if (typeof value === 'string' && isSameOldType(value, replaced)) return value
    return this.#dump([value], 'quoted', quotesOf(replaced, value)).slice(1).trimStart()
  }

  #dump(value: unknown, longStrings: LongStrings, options?: DumpOptions): string {
    // Outer blank lines and indents would make a literal string depend on the lines around it.
    const quoteLong: ScalarStyleRule = (layout) => {
      const { value: text } = layout.node
      const isFragile = longStrings === 'quoted' || layout.isKey || /^\s|\n\n$/.test(text)
      if (text.includes('\n') && isFragile) layout.style = SCALAR_STYLE.DOUBLE_QUOTED
    }
    const scalarStyleRules = [...Object.values(DEFAULT_SCALAR_STYLE_RULES), quoteLong]
    return dump(value, {
      schema: this.#schema,
      lineWidth: -1,
      noRefs: true,
      scalarStyleRules,
      ...options,
    }).slice(0, -1)
  }
}

function quotesOf(replaced: string, value: unknown): DumpOptions {
  if (typeof value !== 'string' || !/^["']/.test(replaced)) return {}
  return { forceQuotes: true, quoteStyle: replaced[0] === '"' ? 'double' : 'single' }
}

/** Notes the first instance of each step. */
function noteSteps(text: string, node: Node, seen: Partial<Steps>): void {
  for (const { key, start, value } of node.entries) {
    if (value.kind !== 'block') continue
    const kind = key === undefined ? 'dash' : value.entries[0]?.key === undefined ? 'list' : 'mapping'
    const least = kind === 'dash' ? '- '.length : 0
    seen[kind] ??= Math.max(least, columnOf(text, value.start) - columnOf(text, start))
    noteSteps(text, value, seen)
  }
}
