// Defaults lie under a document, key by key.
import { differenceOf } from './difference.js'
import { copy, isObject, own, put } from './tree.js'

/**
 * Gives `doc` a copy of each default that it lacks, but none for a value that has been deleted since `base`.
 * It reads no scalar, as a format would take that for copying.
 */
export function withDefaults(doc: unknown, defaults: unknown, base?: unknown): unknown {
  if (doc === undefined) return copy(defaults)
  if (!isObject(doc) || !isObject(defaults)) return doc
  for (const [key, value] of Object.entries(defaults)) {
    const before = own(base, key)
    if (!Object.hasOwn(doc, key))
      put(doc, key, before !== undefined && differenceOf(before, value) ? undefined : copy(value))
    else if (isObject(value)) withDefaults(doc[key], value, before)
  }
  return doc
}

/** A copy of `doc`, less each default that it has left unchanged and that was not `stored`. It keeps its origin. */
export function withoutDefaults(
  doc: unknown,
  defaults: unknown,
  stored: unknown,
  origins?: Map<unknown, object>,
): unknown {
  if (!isObject(doc) || !isObject(defaults)) return doc
  const bare = { ...doc }
  for (const [key, value] of Object.entries(defaults)) {
    const [now, then] = [own(doc, key), own(stored, key)]
    const isUnchanged = then === undefined && !differenceOf(now, value)
    put(bare, key, isUnchanged ? undefined : withoutDefaults(now, value, then, origins))
  }
  const origin = origins?.get(doc)
  if (origin) origins?.set(bare, origin)
  return bare
}
