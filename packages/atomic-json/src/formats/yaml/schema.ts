// Reading follows YAML 1.2's core schema. Writing also quotes what YAML 1.1 would take for something else.
import * as library from 'js-yaml'

const { intCoreTag, NOT_RESOLVED } = library

function exactInteger(source: string, isExplicit: boolean, tag: string): unknown {
  const value = intCoreTag.resolve(source, isExplicit, tag)
  if (value === NOT_RESOLVED || Number.isSafeInteger(value)) return value
  return source[0] === '-' ? -BigInt(source.slice(1)) : BigInt(source.replace('+', ''))
}

/** A tag such as `!Ref` means something only to the file's own program. Its value is read as if it had none. */
export function readingSchema(): library.Schema {
  const anyOther = { tagName: '', matchByTagPrefix: true }
  return library.CORE_SCHEMA.withTags(
    { ...intCoreTag, resolve: exactInteger },
    library.mergeTag,
    { ...library.strTag, ...anyOther },
    { ...library.seqTag, ...anyOther },
    { ...library.mapTag, ...anyOther },
  )
}

export function writingSchema(): library.Schema {
  const integer = library.DUMP_SCHEMA.lookupScalarTag(intCoreTag.tagName) as library.ScalarTagDefinition
  const identify = (value: unknown): boolean => typeof value === 'bigint' || integer.identify(value)
  return library.DUMP_SCHEMA.withTags({ ...integer, identify })
}

/**
 * Whether YAML 1.1 takes both for a date, or both for a boolean, where we read strings. A reader of that
 * version needs `no` in place of `yes` to stay without quotes.
 */
export function isSameOldType(value: string, replaced: string): boolean {
  const typeOf = (text: string): string => library.YAML11_SCHEMA.resolveImplicitScalarTag(text).tag.tagName
  const isString = typeof library.CORE_SCHEMA.resolveImplicitScalarTag(value).value === 'string'
  return isString && /:(bool|timestamp)$/.test(typeOf(value)) && typeOf(value) === typeOf(replaced)
}
