// The text of new YAML values, indented as the file is.
import {
  DEFAULT_SCALAR_STYLE_RULES,
  type DumpOptions,
  dump,
  SCALAR_STYLE,
  type ScalarStyleRule,
} from 'js-yaml'
import type { Source } from '../shared/text-format.js'
import { columnOf, type Node } from './outline.js'
import { writingSchema } from './schema.js'

/** Whether a string of several lines is written after `|`, or in double quotes on one line. */
export type LongStrings = 'literal' | 'quoted'

export class Writer {
  readonly #options: DumpOptions

  constructor(
    private readonly source: Source,
    root: Node | undefined,
  ) {
    const step = root && indentUnder(source.text, root, 'mapping')
    const listStep = root && indentUnder(source.text, root, 'sequence')
    const indent = step || listStep || (/^ {2,9}$/.test(source.indent) ? source.indent.length : 2)
    this.#options = {
      schema: writingSchema(),
      indent,
      seqNoIndent: listStep === 0,
      lineWidth: -1,
      noRefs: true,
    }
  }

  /** A value as the lines of a block, without the first one's indent or the last one's ending. */
  block(value: unknown, column: number, longStrings: LongStrings): string {
    const indented = this.source.eol + ' '.repeat(column)
    const text = this.#dump(value, longStrings)
    return text.replace(/\n(?=(\n)?)/g, (_, blank) => (blank ? this.source.eol : indented))
  }

  /** A value on one line, for a place inside brackets. */
  flow(value: unknown, replaced = ''): string {
    return this.#dump([value], 'quoted', { flowLevel: 0, ...quotesOf(replaced, value) }).slice(1, -1)
  }

  /** A scalar on one line, for a place in a block. */
  scalar(value: unknown, replaced: string): string {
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
    return dump(value, { ...this.#options, ...options, scalarStyleRules }).slice(0, -1)
  }
}

function quotesOf(replaced: string, value: unknown): DumpOptions {
  if (typeof value !== 'string' || !/^["']/.test(replaced)) return {}
  return { forceQuotes: true, quoteStyle: replaced[0] === '"' ? 'double' : 'single' }
}

/** How far the first block of this kind that is a key's value is indented from that key. */
function indentUnder(text: string, node: Node, kind: 'mapping' | 'sequence'): number | undefined {
  for (const { key, start, value } of node.entries) {
    if (value.kind !== 'block') continue
    const isMapping = value.entries[0]?.key !== undefined
    if (key !== undefined && isMapping === (kind === 'mapping')) {
      return columnOf(text, value.start) - columnOf(text, start)
    }
    const below = indentUnder(text, value, kind)
    if (below !== undefined) return below
  }
  return undefined
}
