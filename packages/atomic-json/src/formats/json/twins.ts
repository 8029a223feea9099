// Twins are different integers that round to the same double. A callback cannot tell them apart, so a
// change that drops one and keeps another has no single meaning, unless the objects around them tell.
import type { Comparer } from './compare.js'
import type { Syntax } from './syntax.js'
import { isContainer } from './tree.js'

/** Whether `pairs` may have given some item the text of the wrong twin. */
export function mayConfuseTwins(
  old: unknown[],
  next: unknown[],
  pairs: Int32Array,
  comparer: Comparer,
  rounded: Syntax['rounded'],
): boolean {
  if (!comparer.hasTwins) return false
  // Records edited where they stand. A bare twin replaced "in place" may as well be a shift and a push.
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
  const dropped = new Set(twinsIn(gone, rounded))
  return dropped.size > 0 && twinsIn(guessed, rounded).some((twin) => dropped.has(twin))
}

function twinsIn(value: unknown, rounded: Syntax['rounded'], found: unknown[] = []): unknown[] {
  if (isContainer(value)) for (const item of Object.values(value)) twinsIn(item, rounded, found)
  else if (rounded.get(value as number) === null) found.push(value)
  return found
}
