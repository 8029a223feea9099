// Adds, removes and moves members that have lines of their own: a YAML block's entries, TOML's tables.
import { lineEndingOf, nextLine } from './lines.js'
import { keptIn, type Plan } from './plan.js'
import { insertion, type Span, type Splice, spliceLines } from './splice.js'

/** Whole lines, with the line ending of the last. */
export interface Block extends Span {
  /** Where the comment lines directly above it start. */
  above: number
}

/**
 * The comments above a block stay: they may be a heading for what follows too. After a block of several lines
 * a blank one is left, so that they are not taken for the next block's own.
 */
export function removeBlock(text: string, { above, start, end }: Block): Splice {
  const setApart = above < start && nextLine(text, start) < end
  return { start, end, text: setApart ? lineEndingOf(text) : '', role: 'removal' }
}

/**
 * Carries out a plan for one or more `blocks`. Those that are kept exchange places, each with the comments
 * above it, and whatever lies between them stays. `gap` sets a new block apart from its neighbour.
 */
export function editBlocks(text: string, blocks: Block[], plan: Plan, gap: string): Splice[] {
  const kept = new Set(keptIn(plan).map(({ from }) => from))
  const slots = blocks.filter((_, index) => kept.has(index))
  const edits = blocks.filter((_, index) => !kept.has(index)).map((block) => [removeBlock(text, block)])
  let filled = 0
  for (const step of plan) {
    if (typeof step === 'string') {
      const previous = slots[filled - 1]
      const top = (slots[0] ?? (blocks[0] as Block)).above
      edits.push([previous ? insertion(previous.end, gap + step) : insertion(top, step + gap)])
      continue
    }
    const slot = slots[filled++] as Block
    const block = blocks[step.from] as Block
    if (block === slot) {
      edits.push(step.splices)
    } else {
      const moved = spliceLines(text, step.splices, { start: block.above, end: block.end })
      edits.push([{ start: slot.above, end: slot.end, text: moved }])
    }
  }
  return edits.flat()
}
