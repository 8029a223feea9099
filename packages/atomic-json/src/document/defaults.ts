// Defaults lie under a document, key by key. Neither function changes what it is given.
import { differenceOf } from './difference.js'
import { copy, isObject, own, put } from './tree.js'

/** `doc`, with a copy of each default that it lacks. */
export function withDefaults(doc: unknown, defaults: unknown): unknown {
  if (doc === undefined) return copy(defaults)
  if (!isObject(doc) || !isObject(defaults)) return doc
  const filled = { ...doc }
  for (const key of Object.keys(defaults)) put(filled, key, withDefaults(own(doc, key), defaults[key]))
  return filled
}

/** `doc`, less each default that it has left unchanged and that was not `stored`. */
export function withoutDefaults(doc: unknown, defaults: unknown, stored: unknown): unknown {
  if (!isObject(doc) || !isObject(defaults)) return doc
  const bare = { ...doc }
  for (const key of Object.keys(defaults)) {
    const isUnchanged = own(stored, key) === undefined && !differenceOf(own(doc, key), defaults[key])
    put(bare, key, isUnchanged ? undefined : withoutDefaults(own(doc, key), defaults[key], own(stored, key)))
  }
  return bare
}
