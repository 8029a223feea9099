// A plan says what the members of a changed array or mapping are made from, in their new order.

import { type Container, isContainer } from '../../document/tree.js'
import type { Lineage } from './lineage.js'
import { canName, pairItems, UNPAIRED } from './pair-items.js'
import type { Splice } from './splice.js'
import type { Key } from './values.js'

/** The old member at index `from`, with splices inside it. */
interface Kept {
  from: number
  splices: Splice[]
}

/** Each member is kept, or is a new one's text. */
export type Plan = (Kept | string)[]

/** Pairs each new item with the old one that it most likely is, so that comments go along with their items. */
export function planItems(
  old: unknown[],
  next: unknown[],
  lineage: Lineage,
  edit: (from: number, to: number) => Splice[],
  create: (to: number) => string,
): Plan {
  const pairs = pairItems(old, next, lineage)
  const plan: Plan = []
  for (let to = 0; to < pairs.length; to++) {
    const from = pairs[to] as number
    const isNew = from === UNPAIRED || (isContainer(next[to]) && lineage.replacing(old[from], next[to], to))
    plan.push(isNew ? create(to) : { from, splices: edit(from, to) })
  }
  return plan
}

/** For each key that `old` has and `next` has under another name, that name. */
export function renamesIn(old: Container, next: Container, lineage: Lineage): Map<Key, string> {
  const mayBeRenamed = (key: string): unknown => lineage.readsOf(old, key) ?? canName(old[key])
  const gone = Object.keys(old).filter((key) => !Object.hasOwn(next, key) && mayBeRenamed(key))
  const added = Object.keys(next).filter((key) => !Object.hasOwn(old, key))
  const [olds, values] = [gone.map((key) => old[key]), added.map((key) => next[key])]
  const renames = new Map<Key, string>()
  for (const [to, from] of pairItems(olds, values, lineage, false).entries()) {
    const [was, key] = [gone[from], added[to] as string]
    if (was !== undefined) renames.set(was, key)
    // Asking uses up its read, so that an equal number elsewhere is not taken for a copy.
    if (was !== undefined && lineage.readsOf(old, was)) lineage.sourceOf(next[key], key)
  }
  return renames
}

export function keptIn(plan: Plan): Kept[] {
  return plan.filter((step) => typeof step !== 'string')
}

/** Whether each of `count` old members stays where it is, and none is added. */
export function keepsOrder(plan: Plan, count: number): boolean {
  return plan.length === count && plan.every((step, index) => typeof step !== 'string' && step.from === index)
}

export function splicesIn(plan: Plan): Splice[] {
  return keptIn(plan).flatMap(({ splices }) => splices)
}
