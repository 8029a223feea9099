// Without the option `bigint`, a callback sees an integer past 2^53 rounded. It is written with its own digits.
// Twins are different integers that round alike. Only the objects around them can tell them apart.
import { isContainer } from '../../document/tree.js'
import type { Comparer } from './compare.js'
import { pairItems } from './pair-items.js'
import { areAlike, mapMembers, type Place, sameScalar, valueError } from './values.js'

/** For each rounded number, the integer that it came from, or `null` for twins. */
type LongIntegers = Map<unknown, bigint | null>

function longIntegersIn(value: unknown, found: LongIntegers = new Map()): LongIntegers {
  if (isContainer(value)) for (const member of Object.values(value)) longIntegersIn(member, found)
  else if (typeof value === 'bigint') {
    const known = found.get(Number(value))
    found.set(Number(value), known === undefined || known === value ? value : null)
  }
  return found
}

/** `next`, which replaces the first of the old `docs`, with the integers of them all made exact again. */
export function restoreIntegers(docs: unknown[], next: unknown, comparer: Comparer, path: string): unknown {
  const integers = longIntegersIn(docs)
  const twinsIn = (value: unknown): number => {
    if (isContainer(value)) return Object.values(value).reduce<number>((sum, item) => sum + twinsIn(item), 0)
    return Number(integers.get(comparer.fingerprint(value)) === null)
  }
  /** The old item for each new one. Where a twin has gone, one that seems to have stayed may be the other. */
  const formerItems = (olds: unknown[], items: unknown[]): unknown[] => {
    const former = Array.from(pairItems(olds, items, comparer), (from) => olds[from])
    const kept = former.filter((item, to) => twinsIn(item) <= twinsIn(items[to]))
    return twinsIn(kept) === twinsIn(olds) ? former : []
  }
  const restore = (value: unknown, before: unknown, place: Place): unknown => {
    if (isContainer(value)) {
      let members = comparer.origins.get(value) ?? Object(areAlike(before, value) && before)
      if (Array.isArray(members) && Array.isArray(value)) members = formerItems(members, value)
      return mapMembers(value, (item, key) => restore(item, members[key], [...place, key]), comparer.origins)
    }
    const exact = integers.get(value)
    if (exact !== null) return exact ?? value
    if (sameScalar(before, value)) return before
    throw valueError(path, place, 'a number to which several long integers round', 'Pass `bigint: true`.')
  }
  return integers.size === 0 ? next : restore(next, docs[0], [])
}
