// The lines that the entries of a YAML block take up, and how those are added, removed and moved.
import { type Block, editBlocks } from '../shared/blocks.js'
import { columnOf, commentsAbove, lineStart, nextLine } from '../shared/lines.js'
import { matchAt, matchEnd } from '../shared/match.js'
import { keepsOrder, keptIn, type Plan, splicesIn } from '../shared/plan.js'
import { type Splice, spliceLines } from '../shared/splice.js'
import type { Node } from './outline.js'
import type { Room } from './write.js'

const SPACE = /[ \t\r\n]*/y

export function editEntries(text: string, eol: string, node: Node, plan: Plan): Splice[] {
  if (keepsOrder(plan, node.entries.length)) return splicesIn(plan)
  const blocks = blocksOf(text, node)
  const [first, last] = [blocks[0] as Block, blocks.at(-1) as Block]
  const isSpaced = blocks.length > 1 && blocks.slice(1).every(({ above }) => text.endsWith(eol + eol, above))
  // After `|+` a blank line would become a part of the string.
  const gap = isSpaced && !/[|>]\d?\+/.test(text.slice(node.start, node.end)) ? eol : ''
  const indent = ' '.repeat(node.start - first.start)
  if (text.startsWith(indent, first.start)) return editBlocks(text, blocks, plan, gap)
  // The first entry shares its line with a dash. It is given an indent like the others, and whichever
  // entry then comes first is put after the dash.
  keptIn(plan)
    .find(({ from }) => from === 0)
    ?.splices.push({ start: first.start, end: node.start, text: indent })
  const lines = spliceLines(text, editBlocks(text, blocks, plan, gap), { start: first.start, end: last.end })
  return [{ start: node.start, end: last.end, text: lines.slice(matchEnd(SPACE, lines, 0)) }]
}

export function blocksOf(text: string, { entries, start: first, head }: Node): Block[] {
  const column = columnOf(text, first)
  let limit = head === first ? 0 : head
  const blocks = entries.map((entry) => {
    const start = lineStart(text, entry.start)
    const above = commentsAbove(text, start, limit)
    limit = linesEnd(text, entry.end, column)
    return { above, start, end: limit }
  })
  // Comments at the very top are about the file, unless the next entry has its own too.
  const [top, second] = blocks
  if (top?.above === 0 && second?.above === second?.start) top.above = top.start
  return blocks
}

/** The end of the line at `offset`, and of the comment lines below it that are indented past `column`. */
export function linesEnd(text: string, offset: number, column: number): number {
  for (let end = nextLine(text, offset); ; ) {
    const following = matchEnd(SPACE, text, end)
    if (text[following] !== '#' || columnOf(text, following) <= column) return end
    end = nextLine(text, following)
  }
}

/** A literal string that ended at `offset` would take in the indented comments and spaces below it. */
export function roomAt(text: string, offset: number, column: number): Room {
  const end = nextLine(text, offset)
  return linesEnd(text, offset, column) > end || /[ \t][\r\n]/.test(matchAt(SPACE, text, end))
    ? 'quoted'
    : 'literal'
}
