// The text of a failure.
import { inspect } from 'node:util'
import { nameIn } from './files.js'
import type { Verdict } from './oracle.js'
import { changesFile, keyOf, meet } from './steps.js'
import type { CommandTrial } from './trial.js'

/** A longer timeline keeps this many lines at each end. */
const ENDS = 12
/** So many of a killed command's last changes are shown. */
const LAST_CHANGES = 4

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
  const lines = rows.map(({ index, ops, file }) => {
    if (ops.size > 1) ops.delete('stat')
    return `${index}: ${[...ops].join(', ')} ${file}`.trimEnd()
  })
  if (lines.length > 2 * ENDS + 1)
    lines.splice(ENDS, lines.length - 2 * ENDS, `... ${lines.length - 2 * ENDS} more`)
  return lines
}

export function mismatch({ order, differences }: Verdict): Error {
  const show = (text: string | null): string =>
    text === null ? 'not there' : inspect(text, { breakLength: Infinity })
  const lines = differences
    .slice(0, ENDS / 2)
    .flatMap(({ what, expected, actual }) => [
      what,
      `  serial: ${show(expected)}`,
      `  now:    ${show(actual)}`,
    ])
  if (differences.length > ENDS / 2) lines.push(`... ${differences.length - ENDS / 2} more`)
  const nearest = order.length > 0 ? `running ${order.join(', then ')}` : 'running nothing'
  const message = [`No serial run ends like this. The nearest is ${nearest}:`, ...lines].join('\n  ')
  return Object.assign(new Error(message), { differences })
}
