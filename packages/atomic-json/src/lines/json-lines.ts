import { appendRecord, editFile } from '@x/atomic-file/internal'
import {
  type Awaitable,
  aBoolean,
  aFunction,
  aSignal,
  check,
  checkOptions,
  drive,
  isPromise,
  type PathLike,
  runAsync,
  runSync,
  type Steps,
} from '@x/core'
import { fileOf } from '../commit.js'
import {
  type JsonOptions,
  RULES,
  type Settings,
  settingsOf,
  type Untyped,
  withOverrides,
} from '../options.js'
import { parseWith } from '../schema.js'
import { compacting } from './compact.js'
import { aCursor } from './cursor.js'
import { isTorn, lineOf } from './line.js'
import { type EntriesOptions, LogReader, type ReadLinesOptions } from './read.js'

const FOR_CALLS = ['fsync', 'signal', 'lock', 'maxBytes'] as const
const FOR_LOGS = [...FOR_CALLS, 'schema', 'bigint', 'mode', 'preserve', 'strict'] as const
const READ_RULES = { follow: aBoolean, signal: aSignal, onError: aFunction, onRestart: aFunction }

export type JsonLinesOptions<Entry = Untyped, Output = Entry> = Pick<
  JsonOptions<Entry, Output>,
  (typeof FOR_LOGS)[number]
>
export type AppendOptions = Pick<JsonOptions, (typeof FOR_CALLS)[number]>
export type CompactOptions = AppendOptions & Pick<ReadLinesOptions, 'onError'>

/** Gives the records to keep, or edits the array and returns nothing. */
// biome-ignore lint/suspicious/noConfusingVoidType: a callback may have no return statement
type Kept<Entry> = readonly Entry[] | undefined | void

/** A log with one JSON record on each line. The methods need no `this`. */
export interface JsonLines<Entry = Untyped, Output = Entry> {
  /** Absolute, as of when the handle was made. */
  readonly path: string
  /** Adds one whole record, durably, at a cost that does not grow with the log. */
  append(record: Entry, options?: AppendOptions): Promise<void>
  appendSync(record: Entry, options?: AppendOptions): void
  /** Streams the records, without locking. A missing log has none. */
  read(options?: ReadLinesOptions): AsyncGenerator<Output, void>
  /** As `read`, with a cursor for each record: a string to store, and to give as `from` to go on after it. */
  entries(options?: EntriesOptions): AsyncGenerator<{ record: Output; cursor: string }, void>
  /** Replaces the log with the records that `callback` keeps. Appends wait meanwhile, and so are not lost. */
  compact(callback: (records: Entry[]) => Awaitable<Kept<Entry>>, options?: CompactOptions): Promise<void>
  compactSync(callback: (records: Entry[]) => Kept<Entry>, options?: CompactOptions): void
}

const rulesFor = (names: readonly (keyof JsonOptions)[]) =>
  Object.fromEntries(names.map((name) => [name, RULES[name]]))

/** Binds a log's path to its options, and to the types of its schema. It does not touch the disk. */
export function jsonLines<Entry = Untyped, Output = Entry>(
  location: PathLike,
  options?: JsonLinesOptions<Entry, Output>,
): JsonLines<Entry, Output> {
  checkOptions(options, rulesFor(FOR_LOGS))
  const own = { ...options, indent: 0 }
  const defaults = settingsOf(location, own)
  const { path } = defaults
  /** The last append whose schema has yet to answer. Later ones wait for it, to keep the order of the calls. */
  let validating: Promise<unknown> | undefined

  function settingsFor(call: AppendOptions | undefined): Settings {
    if (call === undefined) return defaults
    checkOptions(call, rulesFor(FOR_CALLS), path)
    return settingsOf(path, withOverrides(own, call, path))
  }

  function* appending(record: unknown, call: AppendOptions | undefined, sync: boolean): Steps<void> {
    const settings = settingsFor(call)
    const [line, stored] = lineOf(record, settings)
    const verdict = drive(parseWith(settings.schema, stored, path, sync, 'A new record for'))
    if (!sync && (validating || isPromise(verdict))) {
      const turn = Promise.allSettled([validating, verdict])
      validating = turn
      yield turn
      if (validating === turn) validating = undefined
      yield Promise.resolve(verdict)
    }
    const work = { bytes: Buffer.from(line), isLine: true, isTorn: (last: Buffer) => isTorn(last, path) }
    yield* appendRecord(fileOf(settings), work, sync)
  }

  function* compact(
    callback: (records: never[]) => unknown,
    call: CompactOptions | undefined,
    sync: boolean,
  ): Steps<void> {
    check('callback', callback, aFunction, path)
    checkOptions(call, { ...rulesFor(FOR_CALLS), onError: aFunction }, path)
    const { onError, ...rest } = call ?? {}
    const settings = settingsFor(rest)
    // An empty log is a proper one, and no save in progress.
    const request = { path, settings: { ...fileOf(settings).settings, isBlank: undefined } }
    yield* editFile(request, compacting.bind(undefined, callback as never, settings, onError), sync)
  }

  function records(how: EntriesOptions | undefined, givesCursors: boolean): AsyncGenerator<Untyped, void> {
    checkOptions(how, givesCursors ? { ...READ_RULES, from: aCursor } : READ_RULES, path)
    return new LogReader(defaults, { ...how }, givesCursors).records()
  }

  return {
    path,
    append: (record, call) => runAsync(appending(record, call, false)),
    appendSync: (record, call) => runSync(appending(record, call, true)),
    read: (how) => records(how, false),
    entries: (how) => records(how, true),
    compact: (callback, call) => runAsync(compact(callback, call, false)),
    compactSync: (callback, call) => runSync(compact(callback, call, true)),
  }
}
