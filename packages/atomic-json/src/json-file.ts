import { removeFile } from '@x/atomic-file/internal'
import { absolute, type PathLike, runAsync, runSync, shared } from '@x/core'
import * as api from './api.js'
import { restore } from './backup.js'
import { fileOf } from './commit.js'
import { initialOf } from './opened.js'
import { type JsonOptions, settingsOf, type Untyped, withOverrides } from './options.js'
import type { Inferred, WithInitial } from './types.js'
import { type WatchOptions, waitFor, watchFile } from './watch/watch.js'

/** For one call, in place of the file's own. Lock options are merged with the file's. */
export type CallOptions<Doc> = Omit<JsonOptions<Doc>, 'schema'>

/** A file with its options. The methods need no `this`, so they can be passed around. */
export interface JsonFile<Doc = Untyped, Output = Doc> {
  /** Absolute, as of when the handle was made. */
  readonly path: string
  read(options?: CallOptions<Doc>): Promise<Output>
  readSync(options?: CallOptions<Doc>): Output
  write(value: Doc, options?: CallOptions<Doc>): Promise<void>
  writeSync(value: Doc, options?: CallOptions<Doc>): void
  mutate(callback: api.Mutator<Doc>, options?: CallOptions<Doc>): Promise<Doc>
  mutateSync(callback: api.MutatorSync<Doc>, options?: CallOptions<Doc>): Doc
  /** Deletes the file under its lock, whatever it holds, and its backup. A missing file is no error. */
  remove(options?: CallOptions<Doc>): Promise<void>
  removeSync(options?: CallOptions<Doc>): void
  /** Replaces the file, whatever it holds, with the version that option `backup` kept. */
  restore(options?: CallOptions<Doc>): Promise<void>
  restoreSync(options?: CallOptions<Doc>): void
  /** Gives each new document, or `undefined` once the file is deleted. Returns the function that stops it. */
  watch(listener: (doc: Output | undefined) => void, options?: WatchOptions): () => void
  /** Resolves to the first document, from the present one on, for which `test` holds. */
  waitFor(test: (doc: Output) => unknown, options?: Pick<WatchOptions, 'signal'>): Promise<Output>
}

/** The options of each handle, for `transaction` in this or another copy of the package. */
export const optionsOfFiles = (): WeakMap<object, JsonOptions> => shared('json-files', new WeakMap())

/** Binds a path to its options, and to the types of its schema. It does not touch the disk. */
export function jsonFile<Initial, Defaults, _Output>(
  location: PathLike,
  options: WithInitial<Initial, Defaults>,
): JsonFile<Inferred<Initial & Defaults>>
export function jsonFile<Doc = Untyped, Output = Doc>(
  location: PathLike,
  options?: JsonOptions<Doc, Output>,
): JsonFile<Doc, Output>
export function jsonFile(location: PathLike, options?: JsonOptions): JsonFile {
  const path = absolute(location)
  const settings = settingsOf(path, options)
  if (settings.initial !== undefined) settings.initial = initialOf(settings)
  const own: JsonOptions = { ...options, initial: settings.initial, defaults: settings.defaults }
  const merged = (overrides: JsonOptions | undefined): JsonOptions => withOverrides(own, overrides, path)
  const file: JsonFile = {
    path,
    read: async (call) => api.read(path, merged(call)),
    readSync: (call) => api.readSync(path, merged(call)),
    write: async (value, call) => api.write(path, value, merged(call)),
    writeSync: (value, call) => api.writeSync(path, value, merged(call)),
    mutate: async (callback, call) => api.mutate(path, callback, merged(call)),
    mutateSync: (callback, call) => api.mutateSync(path, callback, merged(call)),
    remove: async (call) => void (await runAsync(removeFile(fileOf(settingsOf(path, merged(call))), false))),
    removeSync: (call) => void runSync(removeFile(fileOf(settingsOf(path, merged(call))), true)),
    restore: async (call) => runAsync(restore(settingsOf(path, merged(call)), false)),
    restoreSync: (call) => runSync(restore(settingsOf(path, merged(call)), true)),
    watch: (listener, how) => watchFile(settings, listener, how),
    waitFor: (test, how) => waitFor(settings, test, how),
  }
  optionsOfFiles().set(file, own)
  return file
}
