import { isContainer, Numeral } from '../../document/tree.js'
import { type Key, keysOf, sizeOf } from '../shared/values.js'
import type { Style } from './style.js'

export interface Printer {
  style: Style
  /** The text that a member had where it came from, if it came from a file. */
  carried?(value: unknown, key: Key, spot: Spot): string | undefined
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

export function quote(text: string, { ascii }: Style): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  const quoted = JSON.stringify(text)
  return ascii ? quoted.replace(/[\u0080-\uffff]/g, escaped) : quoted
}

/** A new member, after its key if it is an object's. */
export function printMember(key: Key, value: unknown, spot: Spot, printer: Printer): string {
  const text = printer.carried?.(value, key, spot) ?? print(value, spot, printer)
  return typeof key === 'string' ? quote(key, printer.style) + printer.style.colon + text : text
}

/** Writes a checked value afresh. */
export function print(value: unknown, spot: Spot, printer: Printer): string {
  const { style } = printer
  if (typeof value === 'string') return quote(value, style)
  if (!isContainer(value))
    return value instanceof Numeral ? value.text : String(value).replace('Infinity', '1e999')
  const isArray = Array.isArray(value)
  const [open, close] = isArray ? '[]' : '{}'
  const members = (inner: Spot): string[] =>
    keysOf(value).map((key) => printMember(key, value[key], inner, printer))
  if (sizeOf(value) === 0) return `${open}${close}`
  if (!spot.spread || (spot.short ?? (style.shortArrays && isArray && !value.some(isContainer)))) {
    const pad = isArray ? style.bracketPad : style.bracePad
    const body = members({ indent: spot.indent, spread: false }).join(`,${style.gap}`)
    const line = open + pad + body + pad + close
    if (!spot.spread || (line.length <= SHORT && !/[\r\n]/.test(line))) return line
  }
  const inner = { indent: spot.indent + style.indent, spread: true }
  const lead = style.eol + inner.indent
  const body = members(inner).join(`,${lead}`) + (style.trailingComma ? ',' : '')
  return open + lead + body + style.eol + spot.indent + close
}
