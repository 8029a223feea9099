import { type Container, isContainer } from '../../document/tree.js'

/** What is known of where the new values came from. */
export interface Lineage {
  /** For each container that a callback was given, the old one that it is a copy of. */
  origins: Map<object, object>
  /** The spelling of each number too large for a double, or `null` where several round to the same one. */
  rounded: Map<number, string | null>
}

/** Compares old values with new ones. It remembers enough that a descent asking at each level is linear. */
export class Comparer {
  /** Whether two different integers round to the same double, so that equal values may differ in text. */
  readonly hasCollisions: boolean
  readonly #origins: Map<object, object>
  readonly #unequal = new Map<object, object>()
  readonly #hashes = new Map<object, number>()

  constructor({ origins = new Map(), rounded = new Map() }: Partial<Lineage> = {}) {
    this.#origins = origins
    this.hasCollisions = [...rounded.values()].includes(null)
  }

  originOf(value: unknown): object | undefined {
    return this.#origins.get(value as object)
  }

  /** Whether the text of `old` might hold the wrong digits for `next`, which was read somewhere else. */
  cameFromElsewhere(old: unknown, next: unknown): boolean {
    return this.hasCollisions && (this.originOf(next) ?? old) !== old
  }

  /** Whether the text of `old` serves for `next`. The order of keys counts. */
  same(old: unknown, next: unknown): boolean {
    if (!isContainer(old) || !isContainer(next)) return old === next
    if (this.#unequal.get(old) === next || this.cameFromElsewhere(old, next)) return false
    if (this.#sameMembers(old, next)) return true
    this.#unequal.set(old, next)
    return false
  }

  #sameMembers(old: Container, next: Container): boolean {
    if (Array.isArray(old)) {
      if (!Array.isArray(next) || old.length !== next.length) return false
      for (let index = 0; index < old.length; index++) if (!this.same(old[index], next[index])) return false
      return true
    }
    if (Array.isArray(next)) return false
    const keys = Object.keys(old)
    const nextKeys = Object.keys(next)
    if (keys.length !== nextKeys.length) return false
    return keys.every((key, index) => key === nextKeys[index] && this.same(old[key], next[key]))
  }

  /** A map key that equal values share. A scalar is its own. */
  fingerprint(value: unknown): unknown {
    return isContainer(value) ? this.hash(value) + 0.5 : value
  }

  hash(value: unknown): number {
    if (!isContainer(value)) return mix(typeof value === 'string' ? 1 : 2, String(value))
    let hash = this.#hashes.get(value)
    if (hash !== undefined) return hash
    hash = Array.isArray(value) ? 3 : 4
    for (const key of Object.keys(value)) hash = mix(hash ^ this.hash(value[key]), key)
    this.#hashes.set(value, hash)
    return hash
  }
}

/** FNV-1a, with a shift that lets high bits reach the low ones. */
function mix(seed: number, text: string): number {
  let hash = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d)
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193)
  return hash
}
