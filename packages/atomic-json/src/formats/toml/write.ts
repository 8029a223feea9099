// The text of new TOML values. It is all TOML 1.0, which every reader takes.
import { TomlDate } from 'smol-toml'
import { type Container, isDate, isObject } from '../../document/tree.js'
import type { Source } from '../shared/text-format.js'
import { type Place, valueError } from '../shared/values.js'

const DATE = /\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?|\d\d:\d\d:\d\d(?:\.\d+)?/gi
const FITS_LITERAL = /^[^'\p{Cc}\p{Cs}]*$/u
const FITS_LONG_LITERAL = /^(?!.*''')[\t\n\P{Cc}]*$/su

/** Whether a value is written under headers of its own, given the choice. */
export function hasHeaders(value: unknown): value is Container | Container[] {
  return isObject(value) || (Array.isArray(value) && value.length > 0 && value.every(isObject))
}

/** Whether the calendar has the day with which `date` begins. */
export function isRealDay(date: string): boolean {
  return new Date(date.slice(0, 10)).getUTCDate() === Number(date.slice(8, 10))
}

export class Writer {
  #dates: Map<string, string> | undefined

  constructor(private readonly source: Source) {}

  keys(keys: readonly string[], place: Place): string {
    return keys.map((key) => (/^[\w-]+$/.test(key) ? key : this.#basicString(key, place))).join('.')
  }

  /** A value on one line, or in the manner of the text that it replaces. */
  inline(value: unknown, place: Place, replaced = ''): string {
    if (typeof value === 'string') return this.#string(value, place, replaced)
    if (typeof value === 'number') return number(value, replaced)
    if (typeof value === 'boolean') return String(value)
    if (isDate(value)) return this.#date(value, replaced)
    if (Array.isArray(value))
      return `[${value.map((item, at) => this.inline(item, [...place, at])).join(', ')}]`
    if (isObject(value)) {
      const members = Object.keys(value).map((key) => this.assignment([key], value[key], [...place, key]))
      return members.length === 0 ? '{}' : `{ ${members.join(', ')} }`
    }
    if (typeof value === 'bigint' && value === BigInt.asIntN(64, value)) return String(value)
    throw this.#refusal(value === null ? 'null' : 'an integer of more than 64 bits', place)
  }

  assignment(keys: readonly string[], value: unknown, place: Place, equals = ' = '): string {
    return this.keys(keys, place) + equals + this.inline(value, place)
  }

  header(place: Place): string {
    const name = this.keys(
      place.filter((key) => typeof key === 'string'),
      place,
    )
    return (typeof place.at(-1) === 'number' ? `[[${name}]]` : `[${name}]`) + this.source.eol
  }

  /** A table or an array of tables, with a blank line between one section and the next. */
  sections(value: Container | Container[], place: Place): string {
    const { eol } = this.source
    if (Array.isArray(value)) return value.map((item, at) => this.sections(item, [...place, at])).join(eol)
    const lines: string[] = []
    const below: string[] = []
    for (const [key, member] of Object.entries(value)) {
      if (hasHeaders(member)) below.push(this.sections(member, [...place, key]))
      else lines.push(this.assignment([key], member, [...place, key]) + eol)
    }
    const isImplied = lines.length === 0 && below.length > 0 && typeof place.at(-1) === 'string'
    return (isImplied ? below : [this.header(place) + lines.join(''), ...below]).join(eol)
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

  /** A Date holds milliseconds only, so one that the file already spells is spelled that way again. */
  #date(value: Date, replaced: string): string {
    const iso = inKindOf(replaced, value.toISOString())
    if (!this.#dates) {
      const spellings = this.source.text.match(DATE)?.filter((date) => date[2] === ':' || isRealDay(date))
      this.#dates = new Map(spellings?.map((date) => [new TomlDate(date).toJSON(), date]))
    }
    return this.#dates.get(iso) ?? iso.replace('.000', '')
  }

  #refusal(what: string, place: Place): Error {
    return valueError(this.source.path, place, what, 'TOML cannot hold that: convert it or leave it out.')
  }
}

/** To a typed reader a day and a time without a zone are types of their own, so each stays one if it can. */
function inKindOf(replaced: string, iso: string): string {
  if (/^\d{4}-\d\d-\d\d$/.test(replaced)) return iso.replace('T00:00:00.000Z', '')
  return /^\d{4}-\d\d-\d\d[T ][\d:.]+$/i.test(replaced) ? iso.replace('Z', '') : iso
}

/** To a typed reader 2 and 2.0 differ, so a float stays one. An integer keeps its base. */
function number(value: number, replaced: string): string {
  if (!Number.isFinite(value)) return String(value).toLowerCase().replace('inity', '')
  const base = { '0x': 16, '0o': 8, '0b': 2 }[replaced.slice(0, 2)]
  if (base && Number.isSafeInteger(value) && value >= 0) return replaced.slice(0, 2) + value.toString(base)
  const isFloat = !Number.isSafeInteger(value) || /^[+-]?(?:[\d_]+[.e]|inf|nan)/i.test(replaced)
  return isFloat && !/[.e]/.test(String(value)) ? `${value}.0` : String(value)
}
