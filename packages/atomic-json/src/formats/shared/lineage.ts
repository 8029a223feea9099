// Finds the old value that a new one was renamed, moved or copied from, so that it can carry its own text.
// Any answer gives the right document. A good one also gives the file's real reader what it read before.
import { type Container, isContainer, isObject } from '../../document/tree.js'
import type { Comparer } from './compare.js'
import type { Original, Outline } from './original.js'
import { pairItems } from './pair-items.js'
import { areAlike, type Key, keysOf, sizeOf } from './values.js'

/** An old value and its place, in this file or in another of its transaction. */
export interface Slot<Text extends Outline = Outline> {
  outline: Text
  node: Text['root']
  value: unknown
  key?: Key
  parent?: Slot<Text>
  size?: number
  /** Whether it was taken out of a container that is still there. */
  isGone?: boolean
  /** For an odd scalar, how often it was read for more than keeping it where it is. */
  spare?: number
  /** Whether a new container was found to be a copy of it, which took one read of all that it holds. */
  isCopied?: boolean
  /** Whether it is or holds an odd scalar that was never read, so that no new value is a copy of it. */
  isUnread?: boolean
}

export interface Lineage<Text extends Outline = Outline> extends Comparer {
  /** The source of a value that is new at `key`. `holder` is that of the container around it. */
  sourceOf(value: unknown, key: Key, holder?: Slot<Text>): Slot<Text> | undefined
  /** The source of a value that takes the place of `old`, if it surely has one. Otherwise `old` was edited. */
  replacing(old: unknown, value: unknown, key: Key): Slot<Text> | undefined
  /** How often the member of an old container was read, if it is odd and that tells anything. */
  readsOf(old: Container, key: Key): number | undefined
}

const isInCopy = (slot?: Slot): boolean => !!slot && (slot.isCopied || isInCopy(slot.parent))
const isRead = (slot?: Slot): boolean => !!slot?.spare && slot.spare > Number(isInCopy(slot))

/** `next` is the new document for the first of the `files`, whose outlines are all of one format. */
export function lineageOf(files: Original[], next: unknown, comparer: Comparer): Lineage {
  type Found = Slot | undefined
  const { origins, same, fingerprint } = comparer
  const hasReads = files.some((file) => file.hasReads)
  /** Whether the new document came from elsewhere, as with `write`. */
  const isForeign = !hasReads && !origins.has(next)
  const containers = new Map<unknown, Slot>()
  /** The best source for a value, by its fingerprint and by that with its key. */
  const [byValue, byName] = [new Map<unknown, Slot>(), new Map<string, Slot>()]
  let areHashed = false

  const counts = new Map<unknown, Map<Key, number>>(files.flatMap(({ reads }) => [...reads]))
  const readsOf = (old: Container, key: Key): number | undefined =>
    isForeign ? undefined : counts.get(old)?.get(key)
  const ifEqual = (slot: Found, value: unknown): Found => (slot && same(slot.value, value) ? slot : undefined)
  const rank = (slot: Found): number => (slot ? 2 * Number(isRead(slot)) + Number(slot.isGone) : -1)
  const offer = (sources: Map<unknown, Slot>, name: unknown, slot: Slot): unknown =>
    rank(slot) > rank(sources.get(name)) && sources.set(name, slot)

  function slotIn(parent: Slot, key: Key): Slot {
    const { outline, node, value } = parent
    return { outline, node: outline.memberOf(node, key), value: (value as Container)[key], key, parent }
  }

  /** Notes what may be a source in an old container. `heir` is the value that now has its place. */
  function survey(holder: Slot, heir: unknown): void {
    const old = holder.value as Container
    containers.set(old, holder)
    holder.size = sizeOf(old)
    let heirs = areAlike(old, heir) ? (heir as Container) : undefined
    if (Array.isArray(old) && Array.isArray(heir))
      heirs = Object.fromEntries(Array.from(pairItems(old, heir, comparer), (from, to) => [from, heir[to]]))
    for (const key of keysOf(old)) {
      const isGone = heirs !== undefined && !Object.hasOwn(heirs, key)
      if (!isGone && !counts.has(old) && !isContainer(old[key])) continue
      const reads = readsOf(old, key)
      // It took one read to keep it in a container that was built anew, or to shift it along an array.
      const isShifted = Array.isArray(heir) && !same(old[key], heir[key as number])
      const spare = reads && reads - Number(!!heirs && !isGone && (isShifted || origins.get(heir) !== old))
      const slot = Object.assign(slotIn(holder, key), { isGone, spare, isUnread: reads === 0 })
      if (isContainer(slot.value)) survey(slot, heirs?.[key])
      else if (!slot.isUnread) {
        if (isGone || spare) offer(byValue, fingerprint(slot.value), slot)
        if (typeof key === 'string') offer(byName, `${key} ${fingerprint(slot.value)}`, slot)
      }
      holder.isUnread ||= slot.isUnread
    }
  }

  function scalarSource(value: unknown, key: Key, print = fingerprint(value)): Found {
    const [name, best] = [`${key} ${print}`, byValue.get(print)]
    if (!byName.has(name) && best && (best.isGone || isRead(best))) {
      byName.set(name, best)
      // Numbers are often equal by chance, so one that was read once serves one key.
      if (typeof value === 'number' && best.spare === 1) byValue.delete(print)
    }
    return ifEqual(byName.get(name), value)
  }

  /** A clone is known by being equal. A spread with changes is known by a member, if most others agree too. */
  function containerSource(value: Container): Found {
    for (const slot of areHashed ? [] : containers.values()) {
      // One member is little evidence, unless it was read, or has the same name too, or there is no better.
      const isTelling = counts.has(slot.value) || (slot.isGone && (isForeign || isObject(slot.value)))
      if (!slot.isUnread && Number(slot.size) > (isTelling ? 0 : 1))
        offer(byValue, fingerprint(slot.value), slot)
    }
    areHashed = true
    const equal = ifEqual(byValue.get(fingerprint(value)), value)
    for (const key of equal ? [] : keysOf(value)) {
      const member = value[key]
      const slot = isContainer(member) ? containers.get(origins.get(member)) : scalarSource(member, key)
      const old = slot?.parent?.value as Container
      if (slot?.key !== key || !(slot.spare || isContainer(member)) || !areAlike(old, value)) continue
      const agreeing = keysOf(value).filter((name) => same(old[name], value[name]))
      return agreeing.length * 2 >= Number(slot.parent?.size) ? slot.parent : undefined
    }
    return equal
  }

  function sourceOf(value: unknown, key: Key, holder?: Slot): Found {
    for (const { outline, doc } of containers.size > 0 ? [] : files) {
      const top = { outline, node: outline.root, value: outline.value }
      if (isContainer(top.value)) survey(top, outline === files[0]?.outline ? next : doc)
    }
    const own =
      isContainer(holder?.value) && Object.hasOwn(holder.value, key) ? slotIn(holder, key) : undefined
    const known = containers.get(origins.get(value)) ?? ifEqual(own, value)
    if (known || !isContainer(value)) return known ?? scalarSource(value, key)
    const found = containerSource(value)
    return found && Object.assign(found, { isCopied: true })
  }

  function replacing(old: unknown, value: unknown, key: Key): Found {
    if (isContainer(value)) return (origins.get(value) ?? old) === old ? undefined : sourceOf(value, key)
    const found = hasReads ? sourceOf(value, key) : undefined
    return isRead(found) ? found : undefined
  }

  return { ...comparer, sourceOf, replacing, readsOf }
}
