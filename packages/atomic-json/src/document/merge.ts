// The three-way merge. Objects are merged key by key, and any other value is one place.
import { FileError } from '@x/atomic-file/internal'
import { placeOf } from '../errors.js'
import { differenceOf, readsBackAs } from './difference.js'
import { isObject, own, put } from './tree.js'

/** Makes in `theirs`, in place, what changed from `base` to `ours`. `undefined` is a value that is absent. */
export function merge(
  base: unknown,
  ours: unknown,
  theirs: unknown,
  path: string,
  keys: string[] = [],
): unknown {
  if (isObject(ours) && isObject(theirs) && (base === undefined || isObject(base))) {
    for (const key of Object.keys({ ...base, ...ours })) {
      keys.push(key)
      put(theirs, key, merge(own(base, key), own(ours, key), own(theirs, key), path, keys))
      keys.pop()
    }
    return theirs
  }
  if (!differenceOf(base, ours)) return theirs
  if (!differenceOf(base, theirs, readsBackAs)) return ours
  // Two increments, or two takers of one job, look like agreement, and yet one of them would be lost.
  const mayCount = Array.isArray(ours) || (!isObject(ours) && /^-?\d/.test(String(ours)))
  if (!mayCount && !differenceOf(ours, theirs)) return theirs
  throw conflictError(path, keys)
}

export function conflictError(path: string, keys: string[], options?: ErrorOptions): FileError {
  const message = `Another program changed ${path} at ${placeOf(keys)}. Its save stands, and error.unsaved has yours.`
  return new FileError('EFILECHANGED', path, message, options)
}

/** The document may hold secrets, so logging the error leaves it out. */
export const withUnsaved = (error: unknown, value: unknown): unknown =>
  Object.defineProperty(error, 'unsaved', { value })
