import { AtomicError } from '@x/core'

/** What went wrong. `ENOENT` is a missing or blank file for which no `initial` was given. */
export type JsonErrorCode =
  | 'EJSONPARSE'
  | 'EJSONSCHEMA'
  | 'EJSONVALUE'
  | 'EJSONEDIT'
  | 'EJSONVERSION'
  | 'EJSONRETURN'
  | 'EJSONLIMIT'
  | 'EJSONCURSOR'
  | 'ENOENT'

/** One complaint of a schema, as Standard Schema defines it. */
export interface SchemaIssue {
  readonly message: string
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined
}

type Details = Pick<JsonError, 'line' | 'column' | 'documents' | 'issues'> & { cause?: unknown }

/** A refusal that left the file as it was. Its message may name a key, but never quotes a value. */
export class JsonError extends AtomicError<JsonErrorCode> {
  protected static override get kind(): string {
    return 'JsonError'
  }
  override readonly name = 'JsonError'
  /** For `EJSONPARSE`: where the fault is, counted from 1. */
  declare readonly line?: number
  declare readonly column?: number
  /** For `EJSONPARSE` on a sound YAML file: how many documents it has, where one was expected. */
  declare readonly documents?: number
  /** For `EJSONSCHEMA`: the schema's own report. It may quote values, so logging the error leaves it out. */
  declare readonly issues?: readonly SchemaIssue[]

  constructor(code: JsonErrorCode, path: string, message: string, { issues, cause, ...place }: Details = {}) {
    super(code, path, message, cause === undefined ? undefined : { cause })
    Object.assign(this, place)
    if (issues) Object.defineProperty(this, 'issues', { value: issues })
  }
}

/** What is left in a file of any format, and tells more than the parser can. */
const STRAYS: [RegExp, string][] = [
  [/\0/, 'it holds NUL bytes, from a crash or from UTF-16 without a byte order mark'],
  [/^<{7}/m, 'it holds an unresolved merge conflict'],
  [/^```/, 'it is wrapped in a Markdown code fence'],
]
const INVISIBLE: [RegExp, string][] = [
  [/\u00a0/, 'an invisible character, a no-break space'],
  [/[\u200b\ufeff]/, 'an invisible character'],
]
const OTHER_FORMATS = /\.(json5|ini|cfg|conf|properties|xml|npmrc|yarnrc|gitconfig|editorconfig)$/i

/** Says so, if the file's name is that of a format which we cannot read. */
export function unsupportedFormat(path: string): string | undefined {
  const [ending] = OTHER_FORMATS.exec(path) ?? []
  return ending && `The ${ending} format is not supported.`
}

/** The error for a fault at `offset` in a file's text. */
export function parseError(
  path: string,
  text: string,
  offset: number,
  expected: string,
  format = 'JSON',
): JsonError {
  let line = 1
  let lineStart = 0
  for (const { 0: lineEnd, index } of text.slice(0, offset).matchAll(/\r\n?|\n/g)) {
    line++
    lineStart = index + lineEnd.length
  }
  const column = offset - lineStart + 1
  const [, invisible] = INVISIBLE.find(([sign]) => sign.test(text.slice(offset, offset + 2))) ?? []
  const cause =
    STRAYS.find(([sign]) => sign.test(text))?.[1] ??
    (invisible ? `here is ${invisible}, which ${format} does not allow` : expected)
  const advice = (format === 'JSON' && unsupportedFormat(path)) || 'Repair it or remove it.'
  const message = `${path} is not valid ${format} at line ${line}, column ${column}: ${cause}. ${advice}`
  return new JsonError('EJSONPARSE', path, message, { line, column })
}

/** Deep enough for any real document, and shallow enough to walk by recursion. */
export const MAX_DEPTH = 1000

export function depthError(path: string): JsonError {
  const message = `The document for ${path} is nested more than ${MAX_DEPTH} levels deep. Flatten it.`
  return new JsonError('EJSONLIMIT', path, message)
}

export function sizeError(path: string, maxBytes: number): JsonError {
  const message = `The document for ${path} is larger than ${maxBytes} bytes. Raise maxBytes if that is intended.`
  return new JsonError('EJSONLIMIT', path, message)
}

/** Names a place in a document, as a JSON Pointer. */
export function placeOf(keys: readonly PropertyKey[]): string {
  if (keys.length === 0) return 'the top level'
  return keys.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('')
}
