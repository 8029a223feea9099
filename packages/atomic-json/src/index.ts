export { AtomicError } from '@x/core'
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
export type { Format, FormatContext } from './formats/format.js'
export { type CallOptions, type JsonFile, jsonFile } from './json-file.js'
export type { JsonOptions } from './options.js'
export type { Schema, SchemaIssue } from './schema.js'
export { type TransactionContext, type TransactionFile, transaction, transactionSync } from './transaction.js'
export type { WatchOptions } from './watch.js'
