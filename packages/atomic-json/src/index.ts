export {
  type Mutator,
  type MutatorSync,
  mutate,
  mutateSync,
  read,
  readSync,
  write,
  writeSync,
} from './api.js'
export type { MutateContext } from './changes.js'
export { JsonError, type JsonErrorCode } from './errors.js'
export type { JsonOptions } from './options.js'
export type { Schema, SchemaIssue } from './schema.js'
