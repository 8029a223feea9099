import { readVersion } from '@x/atomic-file/internal'
import {
  aBoolean,
  aFunction,
  aSignal,
  check,
  checkOptions,
  clock,
  runAsync,
  runSync,
  type Steps,
  tolerate,
} from '@x/core'
import { mentionBackup } from '../backup.js'
import type { Settings } from '../options.js'
import { outputFor, parsed, type Reading, reading } from '../reading.js'
import { SAVE_MS } from '../saving.js'
import { changesOf } from './changes.js'

export interface WatchOptions {
  /** Also gives the document that is there now, as `read` would, or `undefined` if there is none. */
  immediate?: boolean | undefined
  /** Stops the watch. */
  signal?: AbortSignal | undefined
  /** Gets each error of reading, of the schema or of the listener; watching goes on. By default a warning. */
  onError?: ((error: Error) => void) | undefined
}

/**
 * How long a file without a document must stay as it is, to be more than a moment of another program's save.
 * `command > file` leaves it blank for as long as the command runs.
 */
const patienceFor = ({ bytes, error }: Reading): number => SAVE_MS * (!bytes ? 0.4 : error ? 1 : 2)

export function watchFile(
  settings: Settings,
  listener: (doc: unknown) => void,
  options?: WatchOptions,
): () => void {
  check('listener', listener, aFunction, settings.path)
  checkOptions(options, { immediate: aBoolean, signal: aSignal, onError: aFunction }, settings.path)
  const { immediate, signal, onError = (error: Error) => process.emitWarning(error) } = options ?? {}
  const stopping = new AbortController()
  const stop = (): void => {
    signal?.removeEventListener('abort', stop)
    stopping.abort()
  }
  // Blocking, this once, so that whatever the caller writes next counts as new.
  let last = immediate ? undefined : runSync(readFile(settings, true))
  let isDeleted = last !== undefined && !last.bytes && !last.error
  /** A reading without a document, while it is too soon to report it. */
  let doubt: (Reading & { until: number }) | undefined

  function* look(): Steps<void> {
    const read = yield* readFile(settings, false)
    if (doubt && !isSame(read, doubt)) doubt = undefined
    if (last && isSame(read, last)) return
    const found = read.error ? read : parsed(read.bytes, settings)
    // A first look that finds no file is left to `reading`.
    if (found.doc === undefined && (last || found.bytes)) {
      doubt ??= { ...read, until: clock() + patienceFor(found) }
      if (clock() < doubt.until) return
    }
    const [isFirst, wasDeleted] = [!last, isDeleted]
    last = read
    doubt = undefined
    isDeleted = found.doc === undefined && !found.error
    if (found.error) throw yield* mentionBackup(found.error, settings, false)
    let output = isDeleted ? undefined : yield* outputFor(found.doc, settings, false)
    if (isDeleted && isFirst) output = yield* tolerate(reading(settings, false), 'ENOENT')
    // An async listener is not waited for, but its failure is reported.
    if (!stopping.signal.aborted && !(wasDeleted && isDeleted))
      Promise.resolve(listener(output)).catch(onError)
  }

  // Should `onError` throw, that is an unhandled rejection, and not the end of the watch.
  const report = (error: Error): void =>
    void (stopping.signal.aborted || Promise.reject(error).catch(onError))
  async function run(): Promise<void> {
    // A read that failed may work the next time, with no change to the file.
    for await (const _ of changesOf(settings.path, stopping.signal, () => !!(doubt ?? last?.error)))
      await runAsync(look()).catch(report)
  }
  signal?.addEventListener('abort', stop)
  if (!signal?.aborted) run().catch(report)
  return stop
}

/** Reads the file now and after each change, until `test` holds. */
export async function waitFor(
  settings: Settings,
  test: (doc: unknown) => unknown,
  options?: Pick<WatchOptions, 'signal'>,
): Promise<unknown> {
  check('test', test, aFunction, settings.path)
  checkOptions(options, { signal: aSignal }, settings.path)
  for await (const _ of changesOf(settings.path, options?.signal ?? settings.signal)) {
    const doc = await runAsync(tolerate(reading(settings, false), 'ENOENT'))
    if (doc !== undefined && (await test(doc))) return doc
  }
}

/** Without waiting for a save to end, which the watch does by looking again. */
function* readFile(settings: Settings, sync: boolean): Steps<Reading> {
  try {
    return { bytes: yield* readVersion(settings, sync) }
  } catch (error) {
    return { error: error as Error }
  }
}

function isSame(a: Reading, b: Reading): boolean {
  return a.bytes && b.bytes
    ? a.bytes.equals(b.bytes)
    : a.bytes === b.bytes && a.error?.message === b.error?.message
}
