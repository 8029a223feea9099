// A document as its text has it, and the copy that a callback is given.
//
// Some scalars are odd: their text tells the file's real reader more than their value tells us, as `!secret pw`,
// `0644` or `1.0` do, or it has a comment. A copy must have that text, and a value that only equals it must not.
// Nothing in the result shows which is which, so we note whether the callback read it.
import { type Container, isContainer } from '../../document/tree.js'
import { type Key, keysOf, mapMembers, type Origins, plainCopy } from './values.js'

/** A parsed text. `Node` is the format's own account of where a value is. */
export interface Outline<Node = unknown> {
  text: string
  /** `undefined` if there is no document. No two places share an object, and a long integer is a BigInt. */
  value: unknown
  root: Node
  memberOf(node: Node, key: Key): Node
  /** The text of a scalar that is odd, and otherwise `undefined`. */
  oddText(node: Node, value: unknown): string | undefined
  /** Whether this `Date`, `NaN` or infinity can be written, where that depends on the text. */
  holds?(value: unknown): boolean
}

export interface Original {
  outline: Outline
  doc: unknown
  origins: Origins
  /** By old container and key, how often each odd scalar has been read. */
  reads: Map<Container, Map<Key, number>>
  hasReads: boolean
  /** The editor that can make use of its text. */
  editor?: unknown
  /** Makes `doc` plain data again, once the callback has ended. */
  stopWatching(): void
}

type Visit = (holder: Container, key: Key, text: string) => void

/** Visits each odd scalar in `doc`, which is the outline's value or a copy of it. */
export function eachOdd(outline: Outline, doc: unknown, visit: Visit, node = outline.root): void {
  if (!isContainer(doc)) return
  for (const key of keysOf(doc)) {
    const [value, member] = [doc[key], outline.memberOf(node, key)]
    const text = isContainer(value) ? eachOdd(outline, value, visit, member) : outline.oddText(member, value)
    if (text !== undefined) visit(doc, key, text)
  }
}

/** Each costs a few hundred bytes. Any more are carried as the other scalars are. */
const MOST_WATCHED = 10_000
const INSPECT = Symbol.for('nodejs.util.inspect.custom')

function set(holder: object, key: Key, value: unknown): void {
  Reflect.defineProperty(holder, key, { value, writable: true, enumerable: true, configurable: true })
}

export function originalOf(outline: Outline, path: string, bigint: boolean): Original {
  const origins: Origins = new Map()
  const doc = plainCopy(outline.value, path, bigint, origins)
  const stops: (() => void)[] = []
  const stopWatching = (): void => {
    for (const stop of stops.splice(0)) stop()
  }
  const original: Original = { outline, doc, origins, reads: new Map(), hasReads: false, stopWatching }
  let isCounting = true

  eachOdd(outline, doc, (holder, key) => {
    if (stops.length === MOST_WATCHED) return
    const [value, old] = [holder[key], origins.get(holder) as Container]
    const counts = original.reads.get(old) ?? new Map<Key, number>()
    original.reads.set(old, counts.set(key, 0))
    const get = (): unknown => {
      counts.set(key, (counts.get(key) as number) + Number(isCounting))
      original.hasReads ||= isCounting
      return value
    }
    // `console.log` would show `[Getter/Setter]` in place of the value.
    const show = (): unknown => {
      isCounting = false
      const shown = mapMembers(holder, (member) => member)
      isCounting = true
      return shown
    }
    Object.defineProperty(holder, INSPECT, { value: show, configurable: true })
    Object.defineProperty(holder, key, {
      get,
      set(next) {
        set(this, key, next)
      },
    })
    stops.push(() => {
      if (Object.getOwnPropertyDescriptor(holder, key)?.get === get) set(holder, key, value)
      Reflect.deleteProperty(holder, INSPECT)
    })
  })
  return original
}
