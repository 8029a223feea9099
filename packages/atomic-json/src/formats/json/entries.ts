// Decides which members of an old container's text make up the new one, and in what order.

import { type Container, isContainer } from '../../document/tree.js'
import type { Comparer } from '../shared/compare.js'
import { pairItems, pairRenamed, UNPAIRED } from '../shared/pair-items.js'
import { mayConfuseIntegers } from './collisions.js'
import { type Layout, layoutOf, type Member } from './layout.js'
import { ambiguityError, type Printer } from './print.js'
import type { Syntax } from './syntax.js'

export interface Editor extends Printer {
  syntax: Syntax
  comparer: Comparer
}

/** One member of the new container. */
export interface Entry {
  key: string | number
  /** The old member whose text it takes over. Its key differs if it was moved or renamed. */
  member?: Member | undefined
  /** Copied as it is: a duplicate that a later one overrides, or a run of members that did not change. */
  verbatim?: boolean
  /** For a new member, how the file already spells its value. */
  text?: string
}

export type Plan = [layout: Layout, entries: Entry[]]

// In both plans the first and the last member stay out of runs, as they show the container's spacing.

export function planArray(start: number, old: unknown[], next: unknown[], editor: Editor): Plan {
  const { syntax, comparer, rounded, path } = editor
  const pairs = pairItems(old, next, comparer)
  if (mayConfuseIntegers(old, next, pairs, comparer, rounded)) throw ambiguityError(path)
  const joined = new Uint8Array(old.length)
  let expected = UNPAIRED
  pairs.forEach((from, to) => {
    const unchanged = from > 0 && from < old.length - 1 && comparer.same(old[from], next[to])
    if (unchanged && from === expected) joined[from] = 1
    expected = unchanged ? from + 1 : UNPAIRED
  })
  const layout = layoutOf(syntax, start, (_, index) => joined[index] === 1)
  const byIndex = new Map(layout.members.map((member) => [member.key, member]))
  const entries: Entry[] = []
  pairs.forEach((from, key) => {
    if (!joined[from]) entries.push({ key, member: byIndex.get(from), verbatim: joined[from + 1] === 1 })
  })
  return [layout, entries]
}

/** JavaScript lists such keys first and in order, whatever order the file or the callback gave them. */
const isIndex = (key: string): boolean => /^(0|[1-9]\d*)$/.test(key) && Number(key) < 2 ** 32 - 1

/**
 * Members are written in the order of `next`, except where an object cannot express the file's: numeric keys
 * and repeats of a key stay behind the member that they followed.
 */
export function planObject(start: number, old: Container, next: Container, editor: Editor): Plan {
  const { syntax, comparer } = editor
  const keys = Object.keys(next)
  const oldKeys = Object.keys(old)
  const survivors = oldKeys.filter((key) => Object.hasOwn(next, key))
  /** New keys, by the old key that they go before, or `undefined` at the end. */
  const added = new Map<string | undefined, string[]>()
  let waiting: string[] = []
  let reordered = false
  let kept = 0
  for (const key of keys) {
    if (!Object.hasOwn(old, key)) waiting.push(key)
    else if (survivors[kept++] !== key) reordered = true
    if (waiting.length === 0 || waiting.at(-1) === key) continue
    added.set(key, waiting)
    waiting = []
  }

  let inOrder = true
  let wasUnchanged = false
  const layout = layoutOf(syntax, start, (key, index) => {
    const joins = wasUnchanged
    inOrder &&= key === oldKeys[index]
    const mayJoin = !reordered && index > 0 && index < oldKeys.length - 1 && !added.has(key as string)
    wasUnchanged = mayJoin && Object.hasOwn(next, key) && comparer.same(old[key], next[key])
    return joins && wasUnchanged
  })
  added.set(undefined, waiting)
  const newKeys = [...added.values()].flat()
  const effective = new Map(layout.members.map((member) => [member.key, member]))
  const removed = [...effective.values()].filter(({ key }) => !Object.hasOwn(next, key))
  const fresh = newEntries(newKeys, removed, old, next, editor)

  const entries: Entry[] = []
  const add = (key: string): number => entries.push(fresh.get(key) as Entry)
  const addBefore = (anchor: string | undefined): void => {
    for (const key of added.get(anchor) ?? []) if (inOrder || !isIndex(key)) add(key)
    added.delete(anchor)
  }
  const members = layout.members.filter(({ key }) => Object.hasOwn(next, key))
  for (const member of reordered ? inOrderOf(keys, members) : members) {
    addBefore(member.key as string)
    entries.push({ key: member.key, member, verbatim: member.isRun || effective.get(member.key) !== member })
  }
  addBefore(undefined)
  if (!inOrder) newKeys.filter(isIndex).forEach(add)
  return [layout, entries]
}

/** The sort is stable, so of repeats the last stays last. */
function inOrderOf(keys: string[], members: Member[]): Member[] {
  const ranks = new Map<string | number, number>()
  for (const key of keys) if (!isIndex(key)) ranks.set(key, ranks.size)
  let rank = -1
  for (const { key } of members) {
    rank = ranks.get(key) ?? rank
    ranks.set(key, rank)
  }
  return members.sort((a, b) => (ranks.get(a.key) as number) - (ranks.get(b.key) as number))
}

/**
 * An entry for each new key. Only the very same object proves a rename, and takes the removed member's
 * comments along. A value that is merely equal lends its spelling and nothing else.
 */
function newEntries(
  keys: string[],
  removed: Member[],
  old: Container,
  next: Container,
  { syntax, comparer }: Editor,
): Map<string, Entry> {
  const oldValues = removed.map(({ key }) => old[key])
  const values = keys.map((key) => next[key])
  const pairs = pairRenamed(oldValues, values, comparer)
  const entryOf = (key: string, member: Member | undefined): Entry => {
    if (!member || comparer.originOf(next[key]) === old[member.key]) return { key, member }
    const text = syntax.text.slice(member.valueStart, member.end)
    const lends = !comparer.hasCollisions && !(isContainer(next[key]) && /\/[/*]/.test(text))
    return lends ? { key, text } : { key }
  }
  return new Map(keys.map((key, to) => [key, entryOf(key, removed[pairs[to] as number])]))
}
