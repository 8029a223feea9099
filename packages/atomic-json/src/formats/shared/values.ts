// Documents as plain values. A Date is a scalar, and the order of keys means nothing.
import { differenceOf, readsBackAs } from '../../document/difference.js'
import { type Container, copyDate, isContainer, isDate, Numeral } from '../../document/tree.js'
import { depthError, JsonError, MAX_DEPTH, placeOf } from '../../errors.js'

export type Key = string | number

/** The keys that lead to a value from the top of its document. */
export type Place = readonly Key[]

/** For each container that a callback was given, the old one that it is a copy of. */
export type Origins = Map<unknown, Container>

/** Whether the text of one scalar serves for another. A `Numeral` brings a text of its own. */
export const sameScalar = (old: unknown, next: unknown): boolean =>
  !(next instanceof Numeral) && readsBackAs(old, next)

/** Whether the text of one value serves for another. A BigInt equals the number that it rounds to. */
export const sameValue = (old: unknown, next: unknown): boolean => !differenceOf(old, next, sameScalar)

export const keysOf = (value: Container): Key[] =>
  Array.isArray(value) ? [...value.keys()] : Object.keys(value)

export const sizeOf = (value: unknown): number => (isContainer(value) ? keysOf(value).length : 0)

/** Whether both are arrays, or both are mappings. */
export const areAlike = (a: unknown, b: unknown): boolean =>
  isContainer(a) && isContainer(b) && Array.isArray(a) === Array.isArray(b)

/** A copy with `convert` applied to each member. It has the same origin as `value`. */
export function mapMembers(
  value: Container,
  convert: (member: unknown, key: Key) => unknown,
  origins?: Origins,
): Container {
  // A spread is no larger than the original, where an object that is filled key by key has room to spare.
  const made = (Array.isArray(value) ? [...value] : { ...value }) as Container
  for (const key of keysOf(made)) made[key] = convert(made[key], key)
  const origin = origins?.get(value)
  if (origin) origins?.set(made, origin)
  return made
}

/** What a parser gave, as a tree of ordinary objects in which no two places share one. */
export function plainCopy(parsed: unknown, path: string, bigint: boolean, origins?: Origins): unknown {
  const copy = (value: unknown, depth: number): unknown => {
    if (typeof value === 'bigint') return bigint ? value : Number(value)
    if (!isContainer(value)) return isDate(value) ? copyDate(value) : value
    if (depth === MAX_DEPTH) throw depthError(path)
    const made = mapMembers(value, (member) => copy(member, depth + 1))
    origins?.set(made, value)
    return made
  }
  return copy(parsed, 0)
}

/** The error for a value that a format has no way to write. */
export function valueError(path: string, place: Place, what: string, advice: string): JsonError {
  const message = `The document for ${path} has ${what} at ${placeOf(place)}. ${advice}`
  return new JsonError('EJSONVALUE', path, message)
}

/** The error for a change that would have effects beyond the one that was asked for. */
export function editError(path: string, place: Place, reason: string): JsonError {
  const message = `${path} cannot be changed at ${placeOf(place)}: ${reason}. Make this change in an editor.`
  return new JsonError('EJSONEDIT', path, message)
}
