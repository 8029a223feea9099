// Edits a string of several lines where it stands, so that it keeps its style, its indent and its folds.
import { load } from 'js-yaml'
import { lineEndingOf, nextLine } from '../shared/lines.js'
import { matchAt } from '../shared/match.js'
import type { Splice } from '../shared/splice.js'
import type { Node } from './outline.js'
import { typeToOthers } from './schema.js'

const GAP = /([ \t\r\n]+)/
const BLANK_LINES = /(?:\r?\n *(?=\r?\n))*/y
const BLANK_AND_COMMENT_LINES = /(?:\r?\n[ \t]*(?:#.*)?(?=\r?\n))*/y

/** The splices that make `node` hold `next`, or `undefined` if its style cannot. */
export function editLongString(text: string, node: Node, old: string, next: string): Splice[] | undefined {
  const eol = lineEndingOf(text)
  const [was, wanted] = [endingOf(old), endingOf(next)]
  const isLong = node.kind === 'long'
  const quote = /^["']?/.exec(text.charAt(node.start))?.[0] as string
  // Other readers would give these another type, or end a line at them.
  if ((!isLong && !quote && typeToOthers(next) !== 'str') || /[\x85\u2028\u2029]/.test(next)) return undefined
  // In a long string the line ending after the header starts the first gap, and the header says how it ends.
  const start = isLong ? nextLine(text, node.head) - eol.length : node.start + quote.length
  const core = (value: string, ending: string): string =>
    isLong ? `\n${value.slice(0, value.length - ending.length)}` : value
  let header = isLong ? text.slice(node.start, node.head) : ''
  let [body, end] = [text.slice(start, node.end - quote.length), node.end - quote.length]
  let tail = isLong && header.includes('+') ? eol.repeat(Math.max(0, was.length - 1)) : ''
  if (tail) body = body.replace(new RegExp(`(?:\\r?\\n *){${was.length - 1}}$`), '')
  if (isLong && was !== wanted) {
    header = header.replace(/[+-]/, '') + (['-', ''][wanted.length] ?? '+')
    tail = eol.repeat(Math.max(0, wanted.length - 1))
    if (tail) end += matchAt(BLANK_LINES, text, end).length
  }
  const indents = (value: string): number => /\n( *)[^\s]/.exec(value)?.[1]?.length ?? 0
  const newLine = eol + ' '.repeat(Math.max(0, indents(body) - (isLong ? indents(core(old, was)) : 0)))
  const below = matchAt(BLANK_AND_COMMENT_LINES, text, end + quote.length)

  // Folding takes one line ending away, except beside a line that is indented further. Reading tells which.
  for (const fold of header[0] === '|' ? [''] : [eol, '']) {
    const gap = (space: string): string =>
      space.replace(/\n+/g, (breaks) => fold + eol.repeat(breaks.length - 1) + newLine)
    const edited =
      rewrite(body.split(GAP), core(old, was).split(GAP), core(next, wanted).split(GAP), gap) + tail
    const sample = `${' '.repeat(node.column)}k: ${header}${quote}${edited}${quote}${below}${eol}`
    const head = { start: node.start, end: isLong ? node.head : node.start, text: header }
    if (readsAs(sample, next)) return [head, { start, end, text: edited }]
  }
  return undefined
}

function endingOf(value: string): string {
  let start = value.length
  while (value[start - 1] === '\n') start--
  return value.slice(start)
}

/** Words and gaps take turns in all three. Each that is the same in `old` and `next` keeps its `written` form. */
function rewrite(written: string[], old: string[], next: string[], gap: (space: string) => string): string {
  const shift = old.length - next.length
  let [front, back] = [0, next.length]
  while (front < next.length && old[front] === next[front]) front++
  while (back > front && back + shift > front && old[back + shift - 1] === next[back - 1]) back--
  const tokens = next.map((token, index) => {
    const from = index < back ? index : index + shift
    const isKept =
      written.length === old.length &&
      (index < front || index >= back || (shift === 0 && old[from] === token))
    return isKept ? written[from] : index % 2 === 1 ? gap(token) : token
  })
  return tokens.join('')
}

function readsAs(sample: string, value: string): boolean {
  try {
    return (load(sample) as { k: unknown }).k === value
  } catch {
    return false
  }
}
