import type { Container } from '../../document/tree.js'
import type { Key, Origins } from '../shared/values.js'
import type { Member } from './outline.js'

/** A new member's key, and the index of the old one whose text it takes. A repeat that does not count has no key. */
type Step = [key: Key | undefined, from: number | undefined, rank: number]

/** JavaScript lists such keys first and in order, whatever order the file or the callback gave them. */
const isIndex = (key: Key): boolean => /^(0|[1-9]\d*)$/.test(`${key}`) && Number(key) < 2 ** 32 - 1

/**
 * An object's members are written in the order of `next`, except where that cannot express the file's: numeric
 * keys and repeats of a key stay behind the member that they followed.
 */
export function orderOf(members: Member[], old: Container, next: Container, origins: Origins): Step[] {
  const [keys, oldKeys] = [Object.keys(next), Object.keys(old)]
  const inOrder = members.every(({ key }, from) => key === oldKeys[from])
  const ranks = new Map<Key, number>()
  for (const [rank, key] of keys.entries()) if (inOrder || !isIndex(key)) ranks.set(key, rank)
  const [kept, removed] = [new Map<Key, Step>(), new Map<unknown, number>()]
  const steps: Step[] = []
  for (const [from, { key }] of members.entries()) {
    const [earlier, previous = -1] = [kept.get(key), steps.at(-1)?.[2]]
    const step: Step = [key, from, earlier ? Math.max(previous, earlier[2]) : (ranks.get(key) ?? previous)]
    if (earlier) earlier[0] = undefined
    kept.set(key, step)
    if (Object.hasOwn(next, key)) steps.push(step)
    else removed.set(old[key], from)
  }
  for (const key of keys.filter((key) => !kept.has(key))) {
    // Only the very same object proves a rename, and takes the comments beside the removed member along.
    const origin = origins.get(next[key])
    steps.push([key, removed.get(origin), ranks.get(key) ?? keys.length])
    removed.delete(origin)
  }
  return steps.sort((a, b) => a[2] - b[2])
}
