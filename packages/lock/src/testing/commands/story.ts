// The text of a failure.
import { inspect } from 'node:util'
import { nameIn } from './files.js'
import type { Verdict } from './oracle.js'
import { changesFile, keyOf, meet } from './steps.js'
import type { CommandTrial } from './trial.js'

/** How much is kept at each end of a long list. A stretch is one command's lines in a row. */
const ENDS = { stretch: 4, timeline: 15, differences: 3 }
/** So many of a killed command's last changes are shown. */
const LAST_CHANGES = 4

function shorten(lines: string[], ends: number): string[] {
  const more = lines.length - 2 * ends
  return more > 1 ? lines.toSpliced(ends, more, `... ${more} more`) : lines
}

/** Who did what to which file, where that met another's work or was cut short. */
export function timeline({ steps, victim }: CommandTrial, dir: string): string[] {
  const cutShort = steps.filter((step) => step.index === victim && changesFile(step)).slice(-LAST_CHANGES)
  const kinds = [...new Map(steps.map((step) => [`${keyOf(step)} ${step.error}`, step])).values()]
  const shown = steps.filter(
    (step) => step.op === 'killed' || cutShort.includes(step) || kinds.some((other) => meet(step, other)),
  )
  const rows: { index: number; ops: Set<string>; file: string }[] = []
  for (const { index, op, error, paths } of shown) {
    const file = paths.map((path) => nameIn(dir, path)).join(' -> ')
    if (rows.at(-1)?.index !== index || rows.at(-1)?.file !== file) rows.push({ index, ops: new Set(), file })
    rows.at(-1)?.ops.add(error ? `${op} (${error})` : op)
  }
  const stretches: string[][] = []
  for (const [at, { index, ops, file }] of rows.entries()) {
    if (ops.size > 1) ops.delete('stat')
    if (rows[at - 1]?.index !== index) stretches.push([])
    stretches.at(-1)?.push(`${index}: ${[...ops].join(', ')} ${file}`.trimEnd())
  }
  const lines = stretches.flatMap((stretch) => shorten(stretch, ENDS.stretch))
  return shorten(lines, ENDS.timeline)
}

export function mismatch({ order, differences }: Verdict): Error {
  const show = (text: string | null): string =>
    text === null ? 'not there' : inspect(text, { breakLength: Infinity })
  const texts = differences.map(
    ({ what, expected, actual }) => `${what}\n    serial: ${show(expected)}\n    now:    ${show(actual)}`,
  )
  const nearest = order.length > 0 ? `running ${order.join(', then ')}` : 'running nothing'
  const lines = [
    `No serial run ends like this. The nearest is ${nearest}:`,
    ...shorten(texts, ENDS.differences),
  ]
  return Object.assign(new Error(lines.join('\n  ')), { differences })
}
