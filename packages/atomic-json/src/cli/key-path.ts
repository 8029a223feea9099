import { type Container, isContainer, isObject, own, put } from '../document/tree.js'
import { placeOf } from '../errors.js'
import { badData, badUsage, type Failure } from './failure.js'

export interface KeyPath {
  keys: string[]
  dotted: boolean
}

/** Reads a JSON Pointer (RFC 6901), or a dotted path in which a backslash escapes the next character. */
export function parseKeyPath(text: string): KeyPath {
  if (text.startsWith('/')) {
    if (/~(?![01])/.test(text)) throw badUsage('In a JSON Pointer, write ~ as ~0 and / as ~1.')
    const keys = text.slice(1).split('/')
    return { keys: keys.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~')), dotted: false }
  }
  const parts = text.match(/(?:[^.\\]|\\.)+/gs) ?? []
  // An empty part is most often a shell variable that was not set.
  if (text === '' || parts.join('.') !== text)
    throw badUsage(`KEY "${text}" has an empty part. Expected a.b.c, or a JSON Pointer such as /a/b/c.`)
  if (/(?<!\\)\[\d*\]/.test(text))
    throw badUsage(`KEY "${text}" has brackets. Name an item as list.0, or use a JSON Pointer.`)
  return { keys: parts.map((part) => part.replace(/\\(.)/gs, '$1')), dotted: true }
}

const isIndex = (key: string): boolean => /^(0|[1-9]\d*)$/.test(key)

/** The own member that the key at `depth` names, so that `length` and `constructor` are keys like any other. */
function member(parent: unknown, path: KeyPath, depth: number): unknown {
  const key = path.keys[depth] as string
  if (Array.isArray(parent)) return isIndex(key) ? parent[Number(key)] : undefined
  if (!isObject(parent)) return undefined
  if (path.dotted) refuseFlatKey(parent, path.keys, depth)
  return own(parent, key)
}

/** Settings files have keys such as "editor.fontSize". Nesting beside one would quietly miss it. */
function refuseFlatKey(parent: Container, keys: string[], depth: number): void {
  for (let end = depth + 2; end <= keys.length; end++) {
    const flat = keys.slice(depth, end).join('.')
    if (!Object.hasOwn(parent, flat)) continue
    throw ambiguity(flat, [...keys.slice(0, depth), flat, ...keys.slice(end)], keys)
  }
}

/**
 * A new value could as well be meant as one more such key. That is so where one of them starts as the path
 * does, or where they are the rule and the path would start a new object among them.
 */
function refuseFlatFamily(parent: Container, keys: string[], depth: number): void {
  const key = keys[depth] as string
  const names = Object.keys(parent)
  const dotted = names.filter((name) => /^[\w-]+\.[\w-]/.test(name))
  const areTheRule = dotted.length * 2 >= names.length && !Object.hasOwn(parent, key)
  const example = names.find((name) => name.startsWith(`${key}.`)) ?? (areTheRule ? dotted[0] : undefined)
  if (example) throw ambiguity(example, [...keys.slice(0, depth), keys.slice(depth).join('.')], keys)
}

function ambiguity(example: string, flat: string[], nested: string[]): Failure {
  const problem = `The document has a key "${example}" with a dot in its name, so KEY has two meanings`
  const advice = `Use a JSON Pointer: ${placeOf(flat)} for a key with dots, or ${placeOf(nested)} for a nested one`
  return badData(`${problem}. ${advice}.`)
}

/** The value that the first `depth` keys lead to. */
export function getAt(doc: unknown, path: KeyPath, depth = path.keys.length): unknown {
  let value = doc
  for (let at = 0; at < depth; at++) value = member(value, path, at)
  return value
}

/** What is made to hold `key`. */
export const emptyFor = (key: string | undefined): unknown => (key === '-' ? [] : {})

/** Sets a value in place, making containers on the way where there is nothing or `null`. */
export function setAt(doc: unknown, path: KeyPath, value: unknown): void {
  const mayBeFlat = path.dotted && getAt(doc, path) === undefined
  let parent = doc
  for (const [depth, key] of path.keys.entries()) {
    const place = placeOf(path.keys.slice(0, depth))
    if (!isContainer(parent))
      throw badData(`The value at ${place} is not an object, so it cannot hold "${key}".`)
    let slot: string | number = key
    if (Array.isArray(parent)) {
      slot = key === '-' ? parent.length : Number(key)
      if ((key !== '-' && !isIndex(key)) || slot > parent.length) {
        const expected = `Expected an index from 0 to ${parent.length}, or - to append`
        throw badData(`The value at ${place} is an array. ${expected}, got "${key}".`)
      }
    } else if (key === '-' && path.dotted && !Object.hasOwn(parent, key)) {
      const advice = `For a key of that name, use the JSON Pointer ${placeOf(path.keys)}`
      throw badData(`The value at ${place} is not an array, so - cannot append. ${advice}.`)
    } else if (mayBeFlat && depth < path.keys.length - 1) refuseFlatFamily(parent, path.keys, depth)
    const next = path.keys[depth + 1]
    const child = next === undefined ? value : (member(parent, path, depth) ?? emptyFor(next))
    put(parent, slot, child)
    parent = child
  }
}

/** Removes a value in place, if it is there. Later items of an array move up. */
export function unsetAt(doc: unknown, path: KeyPath): void {
  if (getAt(doc, path) === undefined) return
  const parent = getAt(doc, path, path.keys.length - 1) as Container
  const key = path.keys.at(-1) as string
  if (Array.isArray(parent)) parent.splice(Number(key), 1)
  else delete parent[key]
}
