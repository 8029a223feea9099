// Reading follows YAML 1.2's core schema. Writing also quotes what other readers would take for something else.
import * as library from 'js-yaml'
import { type Container, isContainer, Numeral } from '../../document/tree.js'
import { areAlike } from '../shared/values.js'

const { intCoreTag, NOT_RESOLVED } = library

function exactInteger(source: string, isExplicit: boolean, tag: string): unknown {
  const value = intCoreTag.resolve(source, isExplicit, tag)
  if (value === NOT_RESOLVED || Number.isSafeInteger(value)) return value
  return source[0] === '-' ? -BigInt(source.slice(1)) : BigInt(source.replace('+', ''))
}

/**
 * A tag such as `!Ref` means something only to the file's own program. Its value is read as if it had none.
 * `mappings` is given each mapping, in the order in which they start.
 */
export function readingSchema(mappings: Container[] = []): library.Schema {
  const anyOther = { tagName: '', matchByTagPrefix: true }
  const mapTag = { ...library.mapTag, create: () => mappings[mappings.push({}) - 1] as Container }
  return library.CORE_SCHEMA.withTags(
    { ...intCoreTag, resolve: exactInteger },
    library.mergeTag,
    mapTag,
    { ...library.strTag, ...anyOther },
    { ...library.seqTag, ...anyOther },
    { ...mapTag, ...anyOther },
  )
}

/** Go's and Ruby's readers are looser than YAML 1.1: `2024-1-2`, `0X1F`, `1_0e3`, `1,000`, `nUll`, `:symbol`. */
const LOOSE: [type: string, pattern: RegExp][] = [
  ['timestamp', /^\d{4}-\d\d?-\d\d?(?:[t\s]+\d\d?:\d.*)?$/i],
  ['int', /^[-+]?(?:0[box][\da-f]+|(?:\d[\d,]*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|\d+(?::[0-5]?\d)+)$/i],
  ['bool', /^(?:yes|no|on|off|true|false)$/i],
  ['other', /^(?:null|[-+]?\.inf|\.nan|:.+|=)$/i],
]

/** What some common reader takes this text for, if it has no quotes: `str`, `bool`, `timestamp` and so on. */
export function typeToOthers(text: string): string {
  const type = library.YAML11_SCHEMA.checkImplicitScalarTag(text).tagName.replace(/.*:/, '')
  const bare = /^[-+.\d]/.test(text) ? text.replaceAll('_', '') : text
  return type === 'str' ? (LOOSE.find(([, pattern]) => pattern.test(bare))?.[0] ?? type) : type
}

/** Whether others take both for a date, or both for a boolean, where we read strings. So `no` may follow `yes`. */
export function isSameOldType(value: string, replaced: string): boolean {
  const type = typeToOthers(value)
  const isString = typeof library.CORE_SCHEMA.resolveImplicitScalarTag(value).value === 'string'
  return (
    isString && /^(bool|timestamp)$/.test(type) && type === typeToOthers(replaced) && !/\n|: | #/.test(value)
  )
}

/** The tags that are known to take only some texts. */
const TAKES: Record<string, RegExp> = {
  '!!int': /^-?\d+$/,
  '!!binary': /^\s*(?:[\w+/=]{4}\s*)*$/,
  '!!timestamp': /^\d{4}-\d\d?-\d/,
  '!vault': /^\$ANSIBLE_VAULT/,
}

/** Whether a tag, which says how `old` is to be read, can say the same of `next`. */
export function fitsTag(tag: string, old: unknown, next: unknown): boolean {
  if (isContainer(old) || isContainer(next)) return areAlike(old, next)
  const now = next instanceof Numeral ? Number(next.text) : next
  const typeOf = (value: unknown): string => (typeof value === 'bigint' ? 'number' : typeof value)
  return old === now || (typeOf(old) === typeOf(now) && (TAKES[tag]?.test(String(now)) ?? true))
}
