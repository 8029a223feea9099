import { type Comparer, mix } from './compare.js'
import { isContainer } from './tree.js'

export const UNPAIRED = -1

/**
 * For each new item, the index of the old item whose text it takes over, or `UNPAIRED`. Any pairing gives
 * the right document; a good one keeps comments and spellings with their items. The surest evidence goes
 * first, and each step is linear.
 */
export function pairItems(old: unknown[], next: unknown[], comparer: Comparer): Int32Array {
  const pairing = new Pairing(old, next, comparer)
  pairing.byIdentity()
  pairing.byCommonEnds()
  pairing.byEquality()
  pairing.byLikeness()
  pairing.byPosition()
  return pairing.pairs
}

/** For each new value, the index of an equal old one, or `UNPAIRED`. */
export function pairEqual(old: unknown[], next: unknown[], comparer: Comparer): Int32Array {
  const pairing = new Pairing(old, next, comparer)
  pairing.byEquality()
  return pairing.pairs
}

class Pairing {
  readonly pairs: Int32Array
  readonly #taken: Uint8Array
  readonly #old: unknown[]
  readonly #next: unknown[]
  readonly #comparer: Comparer

  constructor(old: unknown[], next: unknown[], comparer: Comparer) {
    this.pairs = new Int32Array(next.length).fill(UNPAIRED)
    this.#taken = new Uint8Array(old.length)
    this.#old = old
    this.#next = next
    this.#comparer = comparer
  }

  /** Pairs the two if both exist and are free. */
  #pair(from: number | undefined, to: number): void {
    if (from === undefined || this.#taken[from] !== 0 || this.pairs[to] !== UNPAIRED) return
    this.pairs[to] = from
    this.#taken[from] = 1
  }

  /** The indexes still free on each side, or none if either side has none. */
  #free(): [number[], number[]] {
    const olds = indexesOf(this.#taken, 0)
    const nexts = indexesOf(this.pairs, UNPAIRED)
    return olds.length > 0 && nexts.length > 0 ? [olds, nexts] : [[], []]
  }

  byIdentity(): void {
    let indexes: Map<unknown, number> | undefined
    for (const [to, item] of this.#next.entries()) {
      const origin = this.#comparer.originOf(item)
      if (origin === undefined) continue
      if (origin !== this.#old[to]) indexes ??= new Map(this.#old.map((value, from) => [value, from]))
      this.#pair(indexes ? indexes.get(origin) : to, to)
    }
  }

  byCommonEnds(): void {
    const settle = (from: number, to: number): boolean => {
      if (this.pairs[to] === UNPAIRED && this.#comparer.same(this.#old[from], this.#next[to]))
        this.#pair(from, to)
      return this.pairs[to] === from
    }
    const shorter = Math.min(this.#old.length, this.#next.length)
    let front = 0
    while (front < shorter && settle(front, front)) front++
    let back = 1
    while (front + back <= shorter && settle(this.#old.length - back, this.#next.length - back)) back++
    // Where nothing moved, an item that was changed to equal another must not take that one's text.
    if (this.#old.length === this.#next.length)
      for (let at = front; at <= shorter - back; at++) settle(at, at)
  }

  byEquality(): void {
    const [olds, nexts] = this.#free()
    const waiting = new Map<unknown, number[]>()
    for (const from of olds.reverse()) {
      const print = this.#comparer.fingerprint(this.#old[from])
      const alike = waiting.get(print)
      if (alike) alike.push(from)
      else waiting.set(print, [from])
    }
    for (const to of nexts) {
      const alike = waiting.get(this.#comparer.fingerprint(this.#next[to]))
      const from = alike?.at(-1)
      if (from !== undefined && this.#comparer.same(this.#old[from], this.#next[to]))
        this.#pair(alike?.pop(), to)
    }
  }

  /** An edited container goes with the old one that has most members in common with it and no other. */
  byLikeness(): void {
    const [olds, nexts] = this.#free()
    const owners = new Map<number, number>()
    for (const from of olds) {
      for (const trait of this.#traits(this.#old[from]))
        owners.set(trait, owners.has(trait) ? UNPAIRED : from)
    }
    for (const to of nexts) {
      const votes = new Map<number, number>()
      let best = UNPAIRED
      for (const trait of this.#traits(this.#next[to])) {
        const from = owners.get(trait) ?? UNPAIRED
        if (from === UNPAIRED) continue
        const count = (votes.get(from) ?? 0) + 1
        if (count > (votes.get(best) ?? 0)) best = from
        votes.set(from, count)
      }
      this.#pair(best, to)
    }
  }

  #traits(item: unknown): number[] {
    if (!isContainer(item)) return []
    const named = !Array.isArray(item)
    return Object.keys(item).map((key) => mix(this.#comparer.hash(item[key]), named ? key : ''))
  }

  /** What is left replaces the old item that followed the same neighbour. */
  byPosition(): void {
    for (const to of this.#free()[1]) {
      const neighbour = to === 0 ? UNPAIRED : (this.pairs[to - 1] as number)
      if (to === 0 || neighbour !== UNPAIRED) this.#pair(neighbour + 1, to)
    }
  }
}

function indexesOf(list: Int32Array | Uint8Array, wanted: number): number[] {
  const found: number[] = []
  for (let index = 0; index < list.length; index++) if (list[index] === wanted) found.push(index)
  return found
}
