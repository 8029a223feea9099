import { Numeral } from '../../document/tree.js'
import type { Lineage } from '../shared/compare.js'

/** Gives what a number in the text becomes, or `undefined` for the nearest double. */
export type NumberReader = (spelling: string) => unknown

export const isIntegerSpelling = (spelling: string): boolean => /^-?\d+$/.test(spelling)

export const asBigInt: NumberReader = (spelling) =>
  Number.isSafeInteger(Number(spelling)) || !isIntegerSpelling(spelling) ? undefined : BigInt(spelling)

export const asSpelled: NumberReader = (spelling) => {
  const value = Number(spelling)
  const isExact = spelling === String(value) && Math.abs(value) <= Number.MAX_SAFE_INTEGER
  return isExact ? undefined : new Numeral(spelling)
}

export type Rounded = Lineage['rounded']

export function noteRounded(rounded: Rounded, value: number, spelling: string | null): void {
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return
  if (spelling !== null && Number.isFinite(value) && !isIntegerSpelling(spelling)) return
  const known = rounded.get(value)
  rounded.set(value, known === undefined || known === spelling ? spelling : null)
}
