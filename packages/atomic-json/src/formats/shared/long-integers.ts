// Without the option `bigint`, a callback sees an integer past 2^53 rounded. It is written with its own digits.
import { type Container, isObject } from '../../document/tree.js'
import { mapMembers, type Place, sameValue, valueError } from './values.js'

/** For each rounded number, the integer that it came from, or `null` if it came from several. */
type Origins = Map<unknown, bigint | null>

/** `next`, with each number that is a rounded integer of `old` made exact again. */
export function restoreIntegers(old: unknown, next: unknown, path: string): unknown {
  const origins: Origins = new Map()
  collect(old, origins)
  if (origins.size === 0) return next

  const restore = (value: unknown, before: unknown, place: Place): unknown => {
    const exact = origins.get(value)
    if (exact) return exact
    if (exact === null) {
      if (sameValue(before, value)) return before
      throw valueError(path, place, 'a number to which several long integers round', 'Pass `bigint: true`.')
    }
    const members = (isObject(value) || !mayHaveMoved(before, value) ? before : undefined) as
      | Container
      | undefined
    return mapMembers(value, (member, key) => restore(member, members?.[key], [...place, key]))
  }
  return restore(next, old, [])
}

function collect(value: unknown, origins: Origins): void {
  if (typeof value === 'bigint') {
    const known = origins.get(Number(value))
    origins.set(Number(value), known === undefined || known === value ? value : null)
  } else if (typeof value === 'object' && value !== null) {
    for (const member of Object.values(value)) collect(member, origins)
  }
}

/** An array's items are known to be in their places if one was edited, or some were appended, and no more. */
function mayHaveMoved(old: unknown, next: unknown): boolean {
  if (!Array.isArray(old) || !Array.isArray(next) || next.length < old.length) return true
  const edited = old.filter((item, index) => !sameValue(item, next[index])).length
  return edited > (next.length === old.length ? 1 : 0)
}
