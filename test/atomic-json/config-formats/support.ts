import { isDeepStrictEqual } from 'node:util'
import { change } from '../change.js'

export { failure } from '../change.js'

export const CONTEXT = { path: '/app/config', bigint: true, indent: '  ' }

/** The text after `edit` has changed the document in place. */
export const changed = (format, text, edit, context = CONTEXT) =>
  change(text, (doc) => void edit(doc), { ...context, format })

export const rename = (holder, from, to) => {
  holder[to] = holder[from]
  delete holder[from]
}

export const isContainer = (value) => typeof value === 'object' && value !== null && !(value instanceof Date)

function containersIn(value) {
  return isContainer(value) ? [value, ...Object.values(value).flatMap(containersIn)] : []
}

/** Makes the change that the numbers `where`, `which` and `how` select. */
export function applyChange(doc, { where, which, how, key, value }) {
  const containers = containersIn(doc)
  const container = containers[where % containers.length]
  const keys = Object.keys(container)
  const old = keys[which % keys.length]
  const fresh = structuredClone(value)
  if (Array.isArray(container)) {
    const index = which % (container.length + 1)
    if (how % 5 === 0) container.splice(index, 0, fresh)
    if (how % 5 === 1) container.splice(index, 1)
    if (how % 5 === 2) container.splice(index, 1, fresh)
    if (how % 5 === 3) container.reverse()
    if (how % 5 === 4) container.push(structuredClone(container[0] ?? fresh))
  } else if (old === undefined || how % 3 === 0) container[key] = fresh
  else if (how % 3 === 1) delete container[old]
  else container[old] = fresh
}

/** Equal, whatever the prototypes and the order of keys. */
export function isSame(a, b) {
  const plain = (value) => {
    if (value instanceof Date) return `date ${value.getTime()}`
    if (typeof value === 'bigint') return Number(value)
    if (Array.isArray(value)) return value.map(plain)
    if (!isContainer(value)) return value === 0 ? 0 : value
    return new Map(Object.entries(value).map(([key, member]) => [key, plain(member)]))
  }
  return isDeepStrictEqual(plain(a), plain(b))
}
