import { isContainer, isObject } from '../../document/tree.js'
import type { Comparer } from './compare.js'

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
  pairing.byName()
  pairing.byPosition()
  return pairing.pairs
}

/** For each new value, the index of the old one that it is, or else equals, or `UNPAIRED`. */
export function pairRenamed(old: unknown[], next: unknown[], comparer: Comparer): Int32Array {
  const pairing = new Pairing(old, next, comparer)
  pairing.byIdentity()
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

  /** One `true` is as good as another, so such items are left to their positions. */
  byEquality(): void {
    const [olds, nexts] = this.#free()
    const waiting = new Map<unknown, number[]>()
    for (const from of olds.reverse()) {
      if (!canName(this.#old[from])) continue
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

  /** A copy of a record goes with it by its name: the first string or number in it that no other item has. */
  byName(): void {
    const [olds, nexts] = this.#free()
    if (!nexts.some((to) => isContainer(this.#next[to]))) return
    const counts = new Map<string, number>()
    for (const item of this.#old)
      for (const name of namesOf(item)) counts.set(name, (counts.get(name) ?? 0) + 1)
    const owners = new Map(
      olds.map((from) => [namesOf(this.#old[from]).find((name) => counts.get(name) === 1), from]),
    )
    for (const to of nexts) for (const name of namesOf(this.#next[to])) this.#pair(owners.get(name), to)
  }

  /** What is left was changed where it stands, if as many items went as came between the same neighbours. */
  byPosition(): void {
    const { pairs } = this
    for (let to = 0; to < pairs.length; to++) {
      const from = to === 0 ? 0 : (pairs[to - 1] as number) + 1
      const first = to
      while (pairs[to] === UNPAIRED) to++
      if ((pairs[to] ?? this.#old.length) - from !== to - first) continue
      for (let step = 0; step < to - first; step++) {
        if (!this.#isReplacement(this.#old[from + step], this.#next[first + step]))
          this.#pair(from + step, first + step)
      }
    }
  }

  /** Whether the callback took a record out of the array, and put in another that is mostly different. */
  #isReplacement(old: unknown, next: unknown): boolean {
    if (!isObject(old) || !isObject(next) || this.#comparer.originOf(this.#next) !== this.#old) return false
    const keys = Object.keys(old)
    return keys.filter((key) => this.#comparer.same(old[key], next[key])).length * 2 <= keys.length
  }
}

const canName = (value: unknown): boolean => typeof value !== 'boolean' && value !== null

function namesOf(item: unknown): string[] {
  if (!isContainer(item)) return []
  const keys = Object.keys(item).filter((key) => canName(item[key]) && !isContainer(item[key]))
  return keys.map((key) => `${key}:${item[key]}`)
}

function indexesOf(list: Int32Array | Uint8Array, wanted: number): number[] {
  const found: number[] = []
  for (let index = 0; index < list.length; index++) if (list[index] === wanted) found.push(index)
  return found
}
