// The three-way merge. Objects are merged key by key, and any other value is one place.
import { FileError } from '@x/atomic-file/internal'
import { placeOf } from '../errors.js'
import { differenceOf, readsBackAs } from './difference.js'
import { isObject, own, put } from './tree.js'

interface Manner {
  /** Both may have given a place one value. */
  mayAgree?: boolean
  /** Gives our value at these keys, once it is known to be needed. */
  take?(keys: readonly string[]): unknown
}

/**
 * Makes in `theirs`, in place, what changed from `base` to `ours`. `undefined` is a value that is absent.
 * Throws the keys of a place that both changed.
 */
export function merge(
  base: unknown,
  ours: unknown,
  theirs: unknown,
  manner: Manner,
  keys: string[] = [],
): unknown {
  if (isObject(ours) && isObject(theirs) && (base === undefined || isObject(base))) {
    for (const key of Object.keys({ ...base, ...ours })) {
      keys.push(key)
      put(theirs, key, merge(own(base, key), own(ours, key), own(theirs, key), manner, keys))
      keys.pop()
    }
    return theirs
  }
  if (!differenceOf(base, ours)) return theirs
  if (!differenceOf(base, theirs, readsBackAs)) return manner.take ? manner.take(keys) : ours
  // Two increments, or two takers of one job, look like agreement, and yet one of them would be lost.
  const mayCount = Array.isArray(ours) || (!isObject(ours) && /^-?\d/.test(String(ours)))
  if (manner.mayAgree && !mayCount && !differenceOf(ours, theirs)) return theirs
  throw keys
}

/** `reason` is what `merge` threw, or why its result was refused. Logging the error leaves out `unsaved`. */
export function changedError(path: string, unsaved: unknown, reason: unknown): FileError {
  const isPlace = Array.isArray(reason)
  const how = isPlace ? `at ${placeOf(reason)}` : 'so that your change does not fit'
  const message = `Another program changed ${path} ${how}. Its save stands, and error.unsaved has your document.`
  const error = new FileError('EFILECHANGED', path, message, isPlace ? undefined : { cause: reason })
  return Object.defineProperty(error, 'unsaved', { value: unsaved })
}
