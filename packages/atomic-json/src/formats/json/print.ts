import { type Container, isContainer, Numeral } from '../../document/tree.js'
import { JsonError } from '../../errors.js'
import type { Lineage } from '../shared/compare.js'
import type { Style } from './style.js'

/** What is known of where a document's parts came from, in this file or in another of its transaction. */
export interface Provenance extends Lineage {
  /** A copy of such an original in which each number that is spelled unusually is a `Numeral`. */
  spelled(origin: object): Container | undefined
}

export interface Printer extends Provenance {
  path: string
  style: Style
  out: string[]
}

/** Where a value stands: the indent of its line, and whether a container there is spread over lines. */
export interface Spot {
  indent: string
  spread: boolean
  /** Whether one that is short stays on its line all the same, where its neighbours tell. */
  short?: boolean | undefined
}

/** The most that a short container takes of its line. */
export const SHORT = 72

export function ambiguityError(path: string): JsonError {
  const message =
    `${path} has different integers that round to the same JavaScript number, and this change does not ` +
    'show which of them to keep. Pass `bigint: true` to work with them exactly.'
  return new JsonError('EJSONVALUE', path, message)
}

export function quote(text: string, { ascii }: Style): string {
  const quoted = JSON.stringify(text)
  if (!ascii) return quoted
  return quoted.replace(
    /[\u0080-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** Writes a checked value afresh. Numbers that came from a file keep their spelling. */
export function print(value: unknown, spot: Spot, printer: Printer): void {
  const { out, style } = printer
  if (!isContainer(value)) {
    out.push(scalar(value, printer))
    return
  }
  const isArray = Array.isArray(value)
  const keys: (string | number)[] = isArray ? [...value.keys()] : Object.keys(value)
  if (keys.length === 0) {
    out.push(isArray ? '[]' : '{}')
    return
  }
  if (spot.spread && (spot.short ?? (style.shortArrays && isArray && !value.some(isContainer)))) {
    const line: string[] = []
    print(value, { indent: '', spread: false }, { ...printer, out: line })
    const text = line.join('')
    if (text.length <= SHORT) return void out.push(text)
  }
  const origin = originOf(value, printer)
  const inner = spot.spread ? { indent: spot.indent + style.indent, spread: true } : spot
  const pad = isArray ? style.bracketPad : style.bracePad
  const first = spot.spread ? style.eol + inner.indent : pad
  const next = `,${spot.spread ? first : style.gap}`
  out.push(isArray ? '[' : '{')
  for (const [index, key] of keys.entries()) {
    out.push(index === 0 ? first : next)
    if (typeof key === 'string') out.push(quote(key, style), style.colon)
    const item = value[key]
    if (typeof item === 'number' && origin?.[key] === item) {
      const spelled = printer.spelled(origin)?.[key]
      out.push(spelled instanceof Numeral ? spelled.text : String(item))
    } else print(item, inner, printer)
  }
  if (spot.spread) out.push(style.trailingComma ? ',' : '', style.eol, spot.indent)
  else out.push(pad)
  out.push(isArray ? ']' : '}')
}

/** The container that `value` was read as, if a key still means the same member in both. */
function originOf(value: Container, { origins }: Printer): Container | undefined {
  const origin = origins.get(value) as Container | undefined
  if (!Array.isArray(origin)) return origin
  const unmoved = origin.every((item, index) => isContainer(item) || item === value[index])
  return unmoved && origin.length === value.length ? origin : undefined
}

function scalar(value: unknown, { rounded, style, path }: Printer): string {
  if (typeof value === 'string') return quote(value, style)
  if (value instanceof Numeral) return value.text
  const spelling = rounded.get(value as number)
  if (spelling === null) throw ambiguityError(path)
  return spelling ?? String(value)
}
