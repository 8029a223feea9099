import { type Container, isContainer, isDate } from '../../document/tree.js'
import { areAlike, keysOf, type Origins, sameScalar } from './values.js'

/** Compares old values with new ones. It remembers enough that a descent asking at each level is linear. */
export interface Comparer {
  origins: Origins
  /** Whether the text of `old` serves for `next`. The order of keys counts. */
  same(old: unknown, next: unknown): boolean
  /** A map key that equal values share, and a few others. */
  fingerprint(value: unknown): unknown
}

export function comparerOf(origins: Origins): Comparer {
  const unequal = new Map<unknown, unknown>()
  const hashes = new Map<object, number>()

  function same(old: unknown, next: unknown): boolean {
    if (!isContainer(old)) return sameScalar(old, next)
    if (!areAlike(old, next) || unequal.get(old) === next) return false
    const [keys, nextKeys] = [keysOf(old), keysOf(next as Container)]
    const isSame =
      keys.length === nextKeys.length &&
      keys.every((key, index) => key === nextKeys[index] && same(old[key], (next as Container)[key]))
    if (!isSame) unequal.set(old, next)
    return isSame
  }

  function fingerprint(value: unknown): unknown {
    if (!isContainer(value)) return isDate(value) || typeof value === 'bigint' ? Number(value) : value
    let hash = hashes.get(value)
    if (hash !== undefined) return hash + 0.5
    // FNV-1a, of each key and its member's fingerprint.
    hash = Array.isArray(value) ? 3 : 4
    for (const key of keysOf(value)) {
      const text = `${key}:${fingerprint(value[key])},`
      for (let index = 0; index < text.length; index++)
        hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193)
    }
    hashes.set(value, hash)
    return hash + 0.5
  }

  return { origins, same, fingerprint }
}
