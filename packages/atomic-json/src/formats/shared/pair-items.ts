import { isContainer, isObject } from '../../document/tree.js'
import type { Comparer } from './compare.js'

export const UNPAIRED = -1

/** One `true` is as good as another, so it is no evidence. */
export const canName = (value: unknown): boolean => typeof value !== 'boolean' && value !== null

/**
 * For each new item, the index of the old item whose text it takes over, or `UNPAIRED`. Any pairing gives
 * the right document; a good one keeps comments and spellings with their items. The surest evidence goes
 * first, and each step is linear. Values that are not `inList` are paired only with themselves or their equals.
 */
export function pairItems(old: unknown[], next: unknown[], comparer: Comparer, inList = true): Int32Array {
  const { origins, same, fingerprint } = comparer
  const pairs = new Int32Array(next.length).fill(UNPAIRED)
  const taken = new Uint8Array(old.length)
  /** Pairs the two if both exist and are free. */
  const pair = (from: number | undefined, to: number): void => {
    if (from === undefined || taken[from] !== 0 || pairs[to] !== UNPAIRED) return
    pairs[to] = from
    taken[from] = 1
  }
  const free = (): [olds: number[], nexts: number[]] => [
    [...old.keys()].filter((from) => !taken[from]),
    [...next.keys()].filter((to) => pairs[to] === UNPAIRED),
  ]

  function byIdentity(): void {
    let indexes: Map<unknown, number> | undefined
    for (const [to, item] of next.entries()) {
      const origin = origins.get(item)
      if (origin && origin !== old[to]) indexes ??= new Map(old.map((value, from) => [value, from]))
      if (origin) pair(indexes ? indexes.get(origin) : to, to)
    }
  }

  function byCommonEnds(): void {
    const settle = (from: number, to: number): boolean => {
      if (pairs[to] === UNPAIRED && same(old[from], next[to])) pair(from, to)
      return pairs[to] === from
    }
    const shorter = Math.min(old.length, next.length)
    let [front, back] = [0, 1]
    while (front < shorter && settle(front, front)) front++
    while (front + back <= shorter && settle(old.length - back, next.length - back)) back++
    // Where nothing moved, an item that was changed to equal another must not take that one's text.
    if (old.length === next.length) for (let at = front; at <= shorter - back; at++) settle(at, at)
  }

  function byEquality([olds, nexts] = free()): void {
    const waiting = new Map<unknown, number[]>()
    for (const from of olds.reverse().filter((from) => !inList || canName(old[from]))) {
      const print = fingerprint(old[from])
      if (!waiting.get(print)?.push(from)) waiting.set(print, [from])
    }
    for (const to of nexts) {
      const alike = waiting.get(fingerprint(next[to]))
      if (alike?.length && same(old[alike.at(-1) as number], next[to])) pair(alike.pop(), to)
    }
  }

  /** A copy of a record goes with it by its name: the first string or number in it that no other item has. */
  function byName([olds, nexts] = free()): void {
    if (olds.length === 0 || !nexts.some((to) => isContainer(next[to]))) return
    const namesOf = (item: unknown): string[] =>
      Object.entries(isContainer(item) ? item : {}).flatMap(([key, value]) =>
        canName(value) && !isContainer(value) ? `${key}:${fingerprint(value)}` : [],
      )
    const counts = new Map<string, number>()
    for (const name of old.flatMap(namesOf)) counts.set(name, (counts.get(name) ?? 0) + 1)
    const isUnique = (name: string): boolean => counts.get(name) === 1
    const owners = new Map(olds.map((from) => [namesOf(old[from]).find(isUnique), from]))
    for (const to of nexts) for (const name of namesOf(next[to])) pair(owners.get(name), to)
  }

  /** What is left was changed where it stands, if as many items went as came between the same neighbours. */
  function byPosition(): void {
    for (let to = 0; to < pairs.length; to++) {
      const [from, first] = [(pairs[to - 1] ?? -1) + 1, to]
      while (pairs[to] === UNPAIRED) to++
      if ((pairs[to] ?? old.length) - from !== to - first) continue
      for (let at = first; at < to; at++)
        if (!isReplacement(old[from + at - first], next[at])) pair(from + at - first, at)
    }
  }

  /** Whether the callback took a record out of the array, and put in another that is mostly different. */
  function isReplacement(was: unknown, now: unknown): boolean {
    if (!isObject(was) || !isObject(now) || origins.get(next) !== (old as unknown)) return false
    const keys = Object.keys(was)
    return keys.filter((key) => same(was[key], now[key])).length * 2 <= keys.length
  }

  const steps = inList ? [byIdentity, byCommonEnds, byEquality, byName, byPosition] : [byIdentity, byEquality]
  for (const step of steps) if (pairs.includes(UNPAIRED) && taken.includes(0)) step()
  return pairs
}
