// Different integers collide when they round to the same double. A callback cannot tell them apart, so a
// change that drops one and keeps another has no single meaning, unless the objects around them tell.

import { isContainer } from '../../document/tree.js'
import type { Comparer } from '../shared/compare.js'
import type { Rounded } from './numbers.js'

/** Whether `pairs` may have given some item the text of the wrong one of two such integers. */
export function mayConfuseIntegers(
  old: unknown[],
  next: unknown[],
  pairs: Int32Array,
  comparer: Comparer,
  rounded: Rounded,
): boolean {
  if (!comparer.hasCollisions) return false
  // Records edited where they stand. A bare integer replaced "in place" may as well be a shift and a push.
  const unmoved = old.length === next.length && pairs.every((from, to) => from === to)
  const kept = new Set<number>()
  const guessed: unknown[] = []
  for (const [to, from] of pairs.entries()) {
    if (from < 0) continue
    const identified = comparer.originOf(next[to]) === old[from]
    if (identified || (unmoved && isContainer(old[from])) || comparer.same(old[from], next[to]))
      kept.add(from)
    if (!identified) guessed.push(next[to])
  }
  if (guessed.length === 0) return false
  const gone = old.filter((_, from) => !kept.has(from))
  const dropped = new Set(collidingIn(gone, rounded))
  return dropped.size > 0 && collidingIn(guessed, rounded).some((integer) => dropped.has(integer))
}

function collidingIn(value: unknown, rounded: Rounded, found: unknown[] = []): unknown[] {
  if (isContainer(value)) for (const item of Object.values(value)) collidingIn(item, rounded, found)
  else if (rounded.get(value as number) === null) found.push(value)
  return found
}
