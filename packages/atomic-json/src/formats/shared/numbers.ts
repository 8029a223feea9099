import { Numeral } from '../../document/tree.js'

const BASES: Record<string, number> = { '0x': 16, '0o': 8, '0b': 2 }

/**
 * A finite number, as TOML and both versions of YAML read it. To a typed reader 2 and 2.0 differ, so one that
 * takes the place of a float stays one. An integer keeps its base.
 */
export function spellNumber(value: number | Numeral, replaced: string): string {
  // YAML 1.1 takes an exponent for one only with a point before it, and a sign.
  const text = (value instanceof Numeral ? value.text : String(value))
    .replace(/^-?\d+(?=e)/i, '$&.0')
    .replace(/e(?=\d)/i, '$&+')
  if (value instanceof Numeral || text.includes('.')) return text
  const base = BASES[replaced.slice(0, 2)]
  if (!Number.isSafeInteger(value) || /^[+-]?(?:[\d_]*\.|[\d_]+e|inf|nan)/i.test(replaced)) return `${text}.0`
  if (base && value >= 0) return replaced.slice(0, 2) + value.toString(base)
  // A mode such as 0644 is read here by its digits, and as octal by YAML 1.1.
  return /^0[0-7]+$/.test(replaced) && /^[1-7][0-7]*$/.test(text) ? `0${text}` : text
}
