// Documents as plain values. A Date is a scalar, and the order of keys means nothing.
import { differenceOf, readsBackAs } from '../../document/difference.js'
import { type Container, copyDate, isDate, isObject, put } from '../../document/tree.js'
import { depthError, JsonError, MAX_DEPTH, placeOf } from '../../errors.js'

/** The keys that lead to a value from the top of its document. */
export type Place = readonly (string | number)[]

/** Whether the text of one serves for the other. A BigInt equals the number that it rounds to. */
export function sameValue(a: unknown, b: unknown): boolean {
  return differenceOf(a, b, readsBackAs) === undefined
}

/** A copy of an array or a mapping with `convert` applied to each member, or else the value itself. */
export function mapMembers(
  value: unknown,
  convert: (member: unknown, key: string | number) => unknown,
): unknown {
  if (Array.isArray(value)) return value.map(convert)
  if (!isObject(value)) return value
  const made: Container = {}
  for (const key of Object.keys(value)) put(made, key, convert(value[key], key))
  return made
}

/** How many more values than characters a document may have. Only YAML's aliases can make more. */
const MOST_REPEATED = 1_000_000

/** What a parser gave, as a tree of ordinary objects in which no two places share one. */
export function plainCopy(parsed: unknown, textLength: number, path: string, bigint: boolean): unknown {
  let budget = textLength + MOST_REPEATED
  const copy = (value: unknown, depth: number): unknown => {
    if (budget-- === 0) {
      const message = `The aliases in ${path} repeat more than ${MOST_REPEATED} values. Use fewer.`
      throw new JsonError('EJSONLIMIT', path, message)
    }
    if (typeof value === 'bigint') return bigint ? value : Number(value)
    if (typeof value !== 'object' || value === null) return value
    if (isDate(value)) return copyDate(value)
    if (depth === MAX_DEPTH) throw depthError(path)
    return mapMembers(value, (member) => copy(member, depth + 1))
  }
  return copy(parsed, 0)
}

/** The error for a value that a format has no way to write. */
export function valueError(path: string, place: Place, what: string, advice: string): JsonError {
  return new JsonError(
    'EJSONVALUE',
    path,
    `The document for ${path} has ${what} at ${placeOf(place)}. ${advice}`,
  )
}

/** The error for a change that would have effects beyond the one that was asked for. */
export function editError(path: string, place: Place, reason: string): JsonError {
  const message = `${path} cannot be changed at ${placeOf(place)}: ${reason}. Make this change in an editor.`
  return new JsonError('EJSONEDIT', path, message)
}
