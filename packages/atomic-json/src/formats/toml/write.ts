// The text of new TOML values. It is all TOML 1.0, which every reader takes.
import { type Container, isContainer, isDate, isObject, Numeral } from '../../document/tree.js'
import type { Slot } from '../shared/lineage.js'
import { commentAfter } from '../shared/lines.js'
import { spellNumber } from '../shared/numbers.js'
import type { Source } from '../shared/text-format.js'
import { type Key, keysOf, type Place, valueError } from '../shared/values.js'
import type { TomlText } from './outline.js'

export type From = Slot<TomlText> | undefined

const FITS_LITERAL = /^[^'\p{Cc}\p{Cs}]*$/u
const FITS_LONG_LITERAL = /^(?!.*''')[\t\n\P{Cc}]*$/su

/** Whether a value is written under headers of its own, given the choice. One that was inline stays so. */
export function hasHeaders(value: unknown, from?: From): value is Container | Container[] {
  const mayHave = isObject(value) || (Array.isArray(value) && value.length > 0 && value.every(isObject))
  return mayHave && from?.node.kind !== 'inline'
}

export class Writer {
  /** `carry` gives the text that a value had where it came from, changed to suit it, if that can serve. */
  constructor(
    private readonly source: Source<TomlText>,
    private readonly carry: (from: Slot<TomlText>, value: unknown, place: Place) => string | undefined,
  ) {}

  /** The dotted key for the last `depth` steps of `place`. An index into an array is no part of it. */
  keys(place: Place, depth: number): string {
    const keys = place.slice(-depth).filter((key) => typeof key === 'string')
    return keys.map((key) => (/^[\w-]+$/.test(key) ? key : this.#basicString(key, place))).join('.')
  }

  /** A new member between brackets, after its `depth` keys. `holder` is the source of what is around it. */
  member(value: unknown, place: Place, depth: number, holder?: From, like = ''): string {
    const from = this.source.lineage.sourceOf(value, place.at(-1) as Key, holder)
    const text = this.inline(value, place, from, like)
    return depth > 0 ? `${this.keys(place, depth)} = ${text}` : text
  }

  /** A value as it was written at `from`, or else on one line, or in the manner of the text that it replaces. */
  inline(value: unknown, place: Place, from: From, replaced = ''): string {
    const carried = from?.node.kind === 'inline' ? this.carry(from, value, place) : undefined
    if (carried !== undefined) return carried
    if (typeof value === 'string') return this.#string(value, place, replaced)
    if (typeof value === 'boolean') return String(value)
    if (isDate(value)) return inKindOf(replaced, value.toISOString()).replace('.000', '')
    if (!isContainer(value)) return this.#number(value, place, replaced)
    const depth = Array.isArray(value) ? 0 : 1
    const members = keysOf(value).map((key) => this.member(value[key], [...place, key], depth, from))
    if (Array.isArray(value)) return `[${members.join(', ')}]`
    return members.length > 0 ? `{ ${members.join(', ')} }` : '{}'
  }

  /** An assignment to the last `depth` keys of `place`. The comment beside a value that has moved goes along. */
  line(value: unknown, place: Place, from: From, depth = 1, equals = ' = '): string {
    const comment =
      from?.node.kind === 'inline' && from.isGone ? commentAfter(from.outline.text, from.node.end) : ''
    return this.keys(place, depth) + equals + this.inline(value, place, from) + comment + this.source.eol
  }

  header(place: Place): string {
    const name = this.keys(place, place.length)
    return typeof place.at(-1) === 'number' ? `[[${name}]]` : `[${name}]`
  }

  /** A table or an array of tables, with a blank line between one section and the next. */
  sections(value: Container | Container[], place: Place, from: From): string {
    const { eol } = this.source
    const carried = from?.node.kind === 'table' ? this.carry(from, value, place) : undefined
    if (carried !== undefined) return carried
    const lines: string[] = []
    const below: string[] = []
    for (const key of keysOf(value as Container)) {
      const [member, here] = [(value as Container)[key], [...place, key]]
      const source = this.source.lineage.sourceOf(member, key, from)
      const isGone = source?.isGone || source?.parent === from
      if (Array.isArray(value) || hasHeaders(member, source))
        below.push(this.sections(member as Container, here, source))
      else lines.push(this.line(member, here, source && { ...source, isGone }))
    }
    const isImplied = lines.length === 0 && below.length > 0 && typeof place.at(-1) === 'string'
    return (isImplied ? below : [this.header(place) + eol + lines.join(''), ...below]).join(eol)
  }

  #number(value: unknown, place: Place, replaced: string): string {
    const exact = value instanceof Numeral && /^-?\d+$/.test(value.text) ? BigInt(value.text) : value
    if (typeof exact === 'bigint' && exact === BigInt.asIntN(64, exact)) return String(exact)
    if (typeof exact === 'number' && !Number.isFinite(exact))
      return String(exact).toLowerCase().replace('inity', '')
    if (typeof exact === 'number' || exact instanceof Numeral) return spellNumber(exact, replaced)
    throw this.#refusal(value === null ? 'null' : 'an integer of more than 64 bits', place)
  }

  #string(value: string, place: Place, replaced: string): string {
    const { eol } = this.source
    const basic = this.#basicString(value, place)
    if (value.includes('\n') && /^("""|''')/.test(replaced)) {
      if (replaced[0] === "'" && FITS_LONG_LITERAL.test(value))
        return `'''${eol}${value.replaceAll('\n', eol)}'''`
      return `"""${eol}${basic.slice(1, -1).replace(/\\./g, (code) => (code === '\\n' ? eol : code))}"""`
    }
    return replaced[0] === "'" && FITS_LITERAL.test(value) ? `'${value}'` : basic
  }

  #basicString(value: string, place: Place): string {
    if (/\p{Cs}/u.test(value)) throw this.#refusal('half a surrogate pair', place)
    return JSON.stringify(value).replaceAll('\x7f', '\\u007f')
  }

  #refusal(what: string, place: Place): Error {
    return valueError(this.source.path, place, what, 'TOML cannot hold that: convert it or leave it out.')
  }
}

/** To a typed reader a day and a time without a zone are types of their own, so each stays one if it can. */
function inKindOf(replaced: string, iso: string): string {
  if (/^\d{4}-\d\d-\d\d$/.test(replaced)) return iso.replace('T00:00:00.000Z', '')
  if (replaced[2] === ':') return iso.replace(/^0000-01-01T(.*)Z/, '$1')
  return /^\d{4}-\d\d-\d\d[T ][\d:.]+$/i.test(replaced) ? iso.replace('Z', '') : iso
}
