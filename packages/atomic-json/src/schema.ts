import { isPromise, promiseRefused, type Steps } from '@x/core'
import { JsonError, placeOf } from './errors.js'
import { keysOf, reasonOf } from './schema-issues.js'

/** One complaint of a schema, as Standard Schema defines it. */
export interface SchemaIssue {
  readonly message: string
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined
}

export type SchemaResult<Output = unknown> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] }

/** The part of Standard Schema 1 that is used here. zod, valibot and ArkType schemas all fit it. */
export interface Schema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly validate: (value: unknown) => SchemaResult<Output> | Promise<SchemaResult<Output>>
    readonly types?: { readonly input: Input; readonly output: Output } | undefined
  }
}

/** What `schema` makes of a document that was read. */
export function* parseWith(
  schema: Schema | undefined,
  doc: unknown,
  path: string,
  sync: boolean,
): Steps<unknown> {
  if (!schema) return doc
  let result = schema['~standard'].validate(doc)
  if (isPromise(result)) {
    if (sync) throw promiseRefused(result, 'The schema', path)
    result = (yield result) as SchemaResult
  }
  return outputOf(result as SchemaResult, path, 'The document in', doc)
}

const MAX_NAMED = 5

/** The schema's output, or `EJSONSCHEMA`. */
export function outputOf(result: SchemaResult, path: string, subject: string, doc?: unknown): unknown {
  const { issues } = result
  if (!issues) return result.value
  const places = issues
    .slice(0, MAX_NAMED)
    .map((issue) => `${placeOf(keysOf(issue))} (${reasonOf(issue, doc)})`)
  if (issues.length > MAX_NAMED) places.push(`and ${issues.length - MAX_NAMED} more`)
  const message = `${subject} ${path} does not match the schema at ${places.join(', ')}.`
  throw new JsonError('EJSONSCHEMA', path, message, { issues })
}
