import { isContainer, isDate, Numeral } from './tree.js'

type Test = (wanted: unknown, found: unknown) => boolean

/** The keys that lead to the first place where two documents differ, if they do. The order of keys does not count. */
export function differenceOf(wanted: unknown, found: unknown, agree: Test = areEqual): string[] | undefined {
  if (!isContainer(wanted) || !isContainer(found)) return agree(wanted, found) ? undefined : []
  if (Array.isArray(wanted) !== Array.isArray(found)) return []
  const keys = Array.isArray(wanted) ? undefined : Object.keys(wanted)
  const count = (keys ?? wanted).length as number
  for (let index = 0; index < count; index++) {
    const key = keys?.[index] ?? index
    const item = wanted[key]
    if (item === found[key] && !isContainer(item)) continue
    const below = Object.hasOwn(found, key) ? differenceOf(item, found[key], agree) : []
    below?.unshift(String(key))
    if (below) return below
  }
  if ((keys ? Object.keys(found) : found).length === count) return undefined
  return Object.keys(found)
    .filter((key) => !Object.hasOwn(wanted, key))
    .slice(0, 1)
}

function areEqual(a: unknown, b: unknown): boolean {
  if (a === b || Object.is(a, b)) return true
  return isDate(a) && isDate(b) && a.getTime() === b.getTime()
}

/** Whether `found` is what `wanted` reads back as: a long integer may be read rounded, or a double exactly. */
export function readsBackAs(wanted: unknown, found: unknown): boolean {
  if (areEqual(wanted, found)) return true
  const numberOf = (value: unknown): unknown => (typeof value === 'bigint' ? Number(value) : value)
  if (wanted instanceof Numeral) return Number(wanted.text) === numberOf(found)
  return typeof wanted !== typeof found && numberOf(wanted) === numberOf(found)
}
