export { FileError, type FileErrorCode } from '@x/atomic-file/internal'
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
export type { MutateContext } from './editing.js'
export { JsonError, type JsonErrorCode, type SchemaIssue } from './errors.js'
export type { Format, FormatContext } from './formats/format.js'
export { json } from './formats/json/json.js'
export { type CallOptions, type JsonFile, jsonFile } from './json-file.js'
export {
  type AppendOptions,
  type CompactOptions,
  type JsonLines,
  type JsonLinesOptions,
  jsonLines,
} from './lines/json-lines.js'
export type { EntriesOptions, ReadLinesOptions } from './lines/read.js'
export type { JsonOptions } from './options.js'
export type { Schema } from './schema.js'
export { type TransactionContext, type TransactionFile, transaction, transactionSync } from './transaction.js'
export type { WatchOptions } from './watch/watch.js'
