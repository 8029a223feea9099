// A plan says what the members of a changed array or mapping are made from, in their new order.
import { Comparer } from '../json/compare.js'
import { pairItems, UNPAIRED } from '../json/pair-items.js'
import type { Splice } from './splice.js'
import { isDate, mapMembers } from './values.js'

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
  const comparer = new Comparer({ origins: new Map(), rounded: new Map() })
  const pairs = pairItems(old.map(asJson), next.map(asJson), comparer)
  return Array.from(pairs, (from, to) => (from === UNPAIRED ? create(to) : { from, splices: edit(from, to) }))
}

function asJson(value: unknown): unknown {
  return isDate(value) || Number.isNaN(value) ? String(Number(value)) : mapMembers(value, asJson)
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
