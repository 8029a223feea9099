import { depthError, JsonError, MAX_DEPTH, placeOf } from '../errors.js'
import type { Checked, Format } from '../formats/format.js'
import { type Container, copy, isDate, Numeral, put } from './tree.js'

interface Walk {
  native: boolean
  format: Pick<Format, 'name' | 'holds'>
  /** Where each container came from. A copy that is made here inherits that. */
  origins: Map<unknown, object> | undefined
}

/** Thrown from the depths of a walk. It gathers its keys on the way up, so that success tracks none. */
class Fault {
  readonly keys: (string | number)[] = []

  constructor(readonly what?: string) {}
}

/**
 * Refuses whatever `JSON.stringify` would drop, turn into `null` or `{}`, or choke on. The input is never
 * changed: a container is copied if something in it has to be converted, and is otherwise returned itself.
 */
export function check(
  value: unknown,
  path: string,
  format: Walk['format'] = { name: 'JSON' },
  origins?: Walk['origins'],
): Checked {
  const walk: Walk = { native: true, format, origins }
  try {
    return { value: visit(value, 0, undefined, walk), native: walk.native }
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault
    if (fault.what === undefined) throw depthError(path)
    const found = `${fault.what} at ${placeOf(fault.keys.reverse())}`
    const message = `The document for ${path} has ${found}, which ${format.name} cannot hold. Convert it or leave it out.`
    throw new JsonError('EJSONVALUE', path, message)
  }
}

/** A checked copy, which later changes to `value` do not reach. */
export function snapshot(value: unknown, file: { path: string; format?: Format | undefined }): unknown {
  return copy(check(value, file.path, file.format).value)
}

function visit(value: unknown, depth: number, landmark: object | undefined, walk: Walk): unknown {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return value
    if (!walk.format.holds?.(value)) throw new Fault(String(value))
    walk.native = false
    return value
  }
  if (typeof value === 'object') return visitObject(value, depth, landmark, walk)
  if (typeof value !== 'bigint') throw new Fault(value === undefined ? 'undefined' : `a ${typeof value}`)
  walk.native = false
  return value
}

function visitObject(value: object, depth: number, landmark: object | undefined, walk: Walk): unknown {
  // Brent's method: a cycle soon comes back to the ancestor whose depth was last a power of two.
  if (value === landmark) throw new Fault('a cycle')
  const mark = (depth & (depth - 1)) === 0 ? value : landmark
  if (value instanceof Numeral) {
    walk.native = false
    return value
  }
  const { toJSON } = value as { toJSON?: unknown }
  if (typeof toJSON === 'function') {
    if (isDate(value) && Number.isNaN(value.getTime())) throw new Fault('an invalid Date')
    if (isDate(value) && walk.format.holds?.(value)) return value
    const converted: unknown = toJSON.call(value)
    if (converted !== value) return visit(converted, depth, mark, walk)
  }
  if (depth === MAX_DEPTH) throw new Fault()
  const made = Array.isArray(value)
    ? visitItems(value, depth + 1, mark, walk)
    : visitProperties(value as Container, depth + 1, mark, walk)
  const origin = made === value ? undefined : walk.origins?.get(value)
  if (origin) walk.origins?.set(made, origin)
  return made
}

function visitItems(items: unknown[], depth: number, mark: object | undefined, walk: Walk): unknown[] {
  let made = items
  let index = 0
  try {
    for (; index < items.length; index++) {
      const item = items[index]
      const converted = visit(item, depth, mark, walk)
      if (converted === item) continue
      if (made === items) made = [...items]
      made[index] = converted
    }
  } catch (fault) {
    if (fault instanceof Fault) fault.keys.push(index)
    throw fault
  }
  return made
}

function visitProperties(object: Container, depth: number, mark: object | undefined, walk: Walk): Container {
  let made = object
  if (object.constructor !== Object) {
    const tag = Object.prototype.toString.call(object).slice('[object '.length, -1)
    if (tag !== 'Object') throw new Fault(`an object of type ${tag}`)
  }
  let key = ''
  try {
    for (key in object) {
      // V8 answers this spelling from the loop's own key cache; Object.hasOwn would look each key up.
      // biome-ignore lint/suspicious/noPrototypeBuiltins: see above
      if (!Object.prototype.hasOwnProperty.call(object, key)) continue
      const item = object[key]
      if (typeof item === 'string') continue
      const converted = item === undefined ? undefined : visit(item, depth, mark, walk)
      if (converted === item && item !== undefined) continue
      if (made === object) made = { ...object }
      put(made, key, converted)
    }
  } catch (fault) {
    if (fault instanceof Fault) fault.keys.push(key)
    throw fault
  }
  return made
}
