import { isObject, put } from '../document/tree.js'

/** Applies a JSON Merge Patch (RFC 7386). Objects in `target` are edited in place. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch
  const merged = isObject(target) ? target : {}
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key]
    else
      put(
        merged,
        key,
        mergePatch(isObject(value) && Object.hasOwn(merged, key) ? merged[key] : undefined, value),
      )
  }
  return merged
}
