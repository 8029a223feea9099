import { type Awaitable, awaited, isPromise, type Steps } from '@x/core'
import { JsonError, placeOf, type SchemaIssue } from './errors.js'
import { keysOf, reasonOf } from './schema-issues.js'

export type SchemaResult<Output = unknown> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] }

/** The part of Standard Schema 1 that is used here. zod, valibot and ArkType schemas all fit it. */
export interface Schema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly validate: (value: unknown) => SchemaResult<Output> | Promise<SchemaResult<Output>>
    readonly types?: { readonly input: Input; readonly output: Output } | undefined
  }
}

/** A schema, or a function that refuses a document by throwing or by returning `false`. */
export type Validator<Input = unknown, Output = Input> =
  Schema<Input, Output> | (((doc: NoInfer<Input>) => unknown) & { '~standard'?: undefined })

/** What `schema` makes of a document. `subject` is what the error calls it, up to the path. */
export function* parseWith(
  schema: Validator | undefined,
  doc: unknown,
  path: string,
  sync: boolean,
  subject = 'The document in',
): Steps<unknown> {
  if (!schema) return doc
  const result = yield* resultOf(schema, doc, path, sync)
  if (result.issues) throw schemaError(result.issues, doc, path, subject)
  return result.value
}

export function resultOf(schema: Validator, doc: unknown, path: string, sync: boolean): Steps<SchemaResult> {
  const result = schema['~standard'] ? schema['~standard'].validate(doc) : resultOfFunction(schema, doc)
  return awaited(result, sync, 'The schema', path)
}

function resultOfFunction(test: (doc: unknown) => unknown, doc: unknown): Awaitable<SchemaResult> {
  const passed = (verdict: unknown): SchemaResult => (verdict === false ? failed('refused') : { value: doc })
  const failed = (cause: unknown): SchemaResult => ({ issues: [{ message: String(cause) }] })
  try {
    const verdict = test(doc)
    return isPromise(verdict) ? verdict.then(passed, failed) : passed(verdict)
  } catch (cause) {
    return failed(cause)
  }
}

const MAX_NAMED = 5

export function schemaError(
  issues: readonly SchemaIssue[],
  doc: unknown,
  path: string,
  subject: string,
): JsonError {
  const places = issues
    .slice(0, MAX_NAMED)
    .map((issue) => `${placeOf(keysOf(issue))} (${reasonOf(issue, doc)})`)
  if (issues.length > MAX_NAMED) places.push(`and ${issues.length - MAX_NAMED} more`)
  const message = `${subject} ${path} does not match the schema at ${places.join(', ')}.`
  return new JsonError('EJSONSCHEMA', path, message, { issues })
}
