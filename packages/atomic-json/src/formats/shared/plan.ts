// A plan says what the members of a changed array or mapping are made from, in their new order.

import { isContainer, isDate } from '../../document/tree.js'
import { Comparer } from './compare.js'
import { pairItems, UNPAIRED } from './pair-items.js'
import type { Splice } from './splice.js'
import { mapMembers } from './values.js'

/** The old member at index `from`, with splices inside it. */
export interface Kept {
  from: number
  splices: Splice[]
}

/** Each member is kept, or is a new one's text. */
export type Plan = (Kept | string)[]

/** Pairs each new item with the old one that it most likely is, so that comments go along with their items. */
export function planItems(
  old: unknown[],
  next: unknown[],
  edit: (from: number, to: number) => Splice[],
  create: (to: number) => string,
): Plan {
  const comparer = new Comparer()
  const pairs = pairItems(old.map(comparable), next.map(comparable), comparer)
  return Array.from(pairs, (from, to) => (from === UNPAIRED ? create(to) : { from, splices: edit(from, to) }))
}

/** Pairing compares scalars with `===`, which no two dates or NaNs pass. Other values are not copied. */
function comparable(value: unknown): unknown {
  if (isOdd(value)) return String(Number(value))
  return holdsOdd(value) ? mapMembers(value, comparable) : value
}

const isOdd = (value: unknown): boolean => isDate(value) || Number.isNaN(value)
const holdsOdd = (value: unknown): boolean =>
  isContainer(value) ? Object.values(value).some(holdsOdd) : isOdd(value)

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
