// An alias stays for as long as it gives the value that is wanted. Where it does not, the value is written out.
import { type Container, copy, isContainer, isObject, put } from '../../document/tree.js'
import type { Lineage } from '../shared/lineage.js'
import { pairItems } from '../shared/pair-items.js'
import { renamesIn } from '../shared/plan.js'
import { areAlike, type Key, mapMembers, sameValue } from '../shared/values.js'
import { isMerge, memberOf, mergedBy, type Node, resolved, type YamlText } from './outline.js'

/** The anchors that a document has defined so far, in the order of its new text, with their new values. */
export class Anchors {
  readonly values = new Map<Node | undefined, unknown>()
  readonly #named = new Map<string, Node>()

  define(node: Node, name: string, value: unknown): void {
    this.values.delete(this.#named.get(name))
    this.#named.set(name, node)
    this.values.set(node, value)
  }

  holds({ target }: Node, value: unknown): boolean {
    return this.values.has(target) && sameValue(this.values.get(target), value)
  }
}

/** What the merge keys of a mapping give it, or `undefined` if one has lost its anchor. */
export function inherited(node: Node, valueFor: (source: Node) => unknown): Container | undefined {
  const values = node.entries.filter(isMerge).flatMap(mergedBy).map(valueFor)
  return values.every(isObject) ? Object.fromEntries(values.reverse().flatMap(Object.entries)) : undefined
}

/** The new value of a mapping that is written right after a `<<` of `node`. Its keys are edited where they are. */
export function mergedValue(node: Node, source: Node, next: Container): Container {
  const isItsOwn = (key: string): boolean => memberOf(node, key) === memberOf(source, key)
  const stays = (key: string): boolean => !isItsOwn(key) || Object.hasOwn(next, key)
  const members = Object.entries(source.mapping ?? {}).filter(([key]) => stays(key))
  return Object.fromEntries(members.map(([key, value]) => [key, isItsOwn(key) ? next[key] : value]))
}

/** `next`, in which each alias and merged key that the callback left alone has its anchor's new value. */
export function follow({ root, value }: YamlText, next: unknown, lineage: Lineage): unknown {
  const changed = new Map<Node | undefined, unknown>()

  function visit(node: Node, old: unknown, now: unknown): unknown {
    if (!node.isLinked) return now
    if (node.target)
      return changed.has(node.target) && sameValue(old, now) ? copy(changed.get(node.target)) : now
    const result = isContainer(old) && areAlike(old, now) ? visitMembers(node, old, now as Container) : now
    if (node.anchor && !sameValue(old, result)) changed.set(node, result)
    return result
  }

  function visitMembers(node: Node, old: Container, now: Container): Container {
    const made = mapMembers(now, (member) => member, lineage.origins)
    const keys: Map<Key, Key> =
      Array.isArray(old) && Array.isArray(now)
        ? new Map(Array.from(pairItems(old, now, lineage), (from, to) => [from, to]))
        : renamesIn(old, now, lineage)
    const own = new Set<Key>()
    for (const [index, entry] of node.entries.entries()) {
      const was = entry.key ?? index
      const key = Array.isArray(old) ? keys.get(was) : (keys.get(was) ?? was)
      if (isMerge(entry) && entry.value.mapping)
        visit(entry.value, entry.value.mapping, mergedValue(node, entry.value, now))
      if (key === undefined || isMerge(entry)) continue
      own.add(key)
      if (Object.hasOwn(now, key)) made[key] = visit(memberOf(node, was), old[was], now[key])
    }
    const before = inherited(node, (source) => resolved(source).mapping) ?? {}
    const after =
      inherited(node, (source) => changed.get(resolved(source)) ?? resolved(source).mapping) ?? before
    for (const key of Object.keys({ ...before, ...after })) {
      if (own.has(key) || sameValue(before[key], after[key]) || !sameValue(before[key], now[key])) continue
      if (Object.hasOwn(after, key)) put(made, key, copy(after[key]))
      else delete made[key]
    }
    return made
  }

  return visit(root, value, next)
}
