import { isObject, own, put } from '../document/tree.js'

/** Applies a JSON Merge Patch (RFC 7386). Objects in `target` are edited in place. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch
  const merged = isObject(target) ? target : {}
  for (const [key, value] of Object.entries(patch)) {
    // A scalar that is replaced is not read, which a format would take for copying.
    const old = isObject(value) ? own(merged, key) : undefined
    put(merged, key, value === null ? undefined : mergePatch(old, value))
  }
  return merged
}
