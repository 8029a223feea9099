import type { Comparer } from './compare.js'
import type { Member } from './layout.js'
import { pairEqual, UNPAIRED } from './pair-items.js'
import type { Container } from './tree.js'

/** One member of the new container. */
export interface Entry {
  key: string | number
  /** The old member whose text it takes over. Its key differs if it was moved or renamed. */
  member?: Member | undefined
  /** Copied as it is: a duplicate that a later one overrides, or a run of items that did not change. */
  verbatim?: boolean
}

/**
 * Marks each old item that is unchanged and still follows an unchanged one. Such a run is copied in one
 * piece, so a long array costs no memory for each item. The first and last stay apart, as they show the style.
 */
export function runsOf(old: unknown[], next: unknown[], pairs: Int32Array, comparer: Comparer): Uint8Array {
  const joined = new Uint8Array(old.length)
  let expected = UNPAIRED
  for (let to = 0; to < next.length; to++) {
    const from = pairs[to] as number
    const unchanged = from > 0 && from < old.length - 1 && comparer.same(old[from], next[to])
    if (unchanged && from === expected) joined[from] = 1
    expected = unchanged ? from + 1 : UNPAIRED
  }
  return joined
}

export function arrayEntries(members: Member[], pairs: Int32Array, joined: Uint8Array): Entry[] {
  const byIndex = new Map(members.map((member) => [member.key, member]))
  const entries: Entry[] = []
  for (let key = 0; key < pairs.length; key++) {
    const from = pairs[key] as number
    if (!joined[from]) entries.push({ key, member: byIndex.get(from), verbatim: joined[from + 1] === 1 })
  }
  return entries
}

/** JavaScript lists such keys first and in order, whatever order the file or the callback gave them. */
const isIndex = (key: string): boolean => /^(0|[1-9]\d*)$/.test(key) && Number(key) < 2 ** 32 - 1

/**
 * The members of `next` in the order to write them. That is the object's own order, except where an object
 * cannot express the file's: numeric keys and repeats of a key stay behind the member that they followed.
 */
export function objectEntries(
  members: Member[],
  old: Container,
  next: Container,
  comparer: Comparer,
): Entry[] {
  const effective = new Map(members.map((member) => [member.key, member]))
  const keys = Object.keys(next)
  const removed = [...effective.values()].filter(({ key }) => !Object.hasOwn(next, key))
  const added = keys.filter((key) => !effective.has(key))
  const renames = comparer.hasTwins
    ? []
    : pairEqual(
        removed.map(({ key }) => old[key]),
        added.map((key) => next[key]),
        comparer,
      )
  const newcomers = new Map(added.map((key, index) => [key, { key, member: removed[renames[index] ?? -1] }]))

  const oldKeys = Object.keys(old)
  if (members.every(({ key }, index) => key === oldKeys[index])) {
    return keys.map((key) => newcomers.get(key) ?? { key, member: effective.get(key) })
  }

  const named = keys.filter((key) => !isIndex(key))
  const survivors = oldKeys.filter((key) => !isIndex(key) && Object.hasOwn(next, key))
  const reordered = named.filter((key) => effective.has(key)).some((key, index) => key !== survivors[index])
  const first: Entry[] = []
  const runs = new Map<string, Entry[]>()
  let run = first
  for (const member of members) {
    const key = member.key as string
    if (!Object.hasOwn(next, key)) continue
    if (!runs.has(key)) {
      if (!isIndex(key)) run = []
      runs.set(key, run)
    }
    // When runs change places, repeats travel with the first of their name, so that the last stays last.
    const home = reordered ? (runs.get(key) as Entry[]) : run
    home.push({ key, member, verbatim: effective.get(key) !== member })
  }
  const ordered = [...named, ...added.filter(isIndex)]
  return first.concat(ordered.flatMap((key) => runs.get(key) ?? (newcomers.get(key) as Entry)))
}
