import { readVersion } from '@x/atomic-file/internal'
import { aFunction, check, checkOptions, clock, runSync, type Steps, sleep } from '@x/core'
import { mentionBackup } from '../backup.js'
import { documentOf, sourceOf } from '../document/source.js'
import { type Settings, sizeCheck } from '../options.js'
import { outputFor } from '../reading.js'
import { type Look, PathWatcher } from './path-watcher.js'

export interface WatchOptions {
  /** Gets each error of reading, of the schema or of the listener; watching goes on. By default a warning. */
  onError?: ((error: Error) => void) | undefined
}

/** An editor that saves leaves the file cut short or missing for a moment. */
const SETTLE_MS = 50
/** `command > file` leaves it blank for as long as the command runs. */
const BLANK_MS = 2000

/** What one reading gave. `bytes` and `doc` are both `undefined` for a missing file. */
interface Reading {
  bytes?: Buffer | undefined
  doc?: unknown
  error?: Error
}

export function watchFile(
  settings: Settings,
  listener: (doc: unknown) => void,
  options?: WatchOptions,
): () => void {
  check('listener', listener, aFunction, settings.path)
  checkOptions(options, { onError: aFunction }, settings.path)
  const onError = options?.onError ?? ((error: Error) => process.emitWarning(error))
  // Blocking, this once, so that whatever the caller writes next counts as new.
  let last = runSync(readFile(settings, true))
  let isDeleted = !last.bytes && !last.error
  /** When the file was first found blank, while it is too soon to call it missing. */
  let blankSince: number | undefined
  let isStopped = false

  function* look(): ReturnType<Look> {
    const since = blankSince ?? clock()
    blankSince = undefined
    const reading = yield* readFile(settings, false)
    // A read that failed may work the next time, with no change to the file.
    const outcome = reading.error ? 'again' : 'done'
    if (isSame(reading, last)) return outcome
    const found = parse(reading, settings)
    if (found.doc === undefined && reading.bytes && !found.error && clock() < since + BLANK_MS) {
      blankSince = since
      return 'again'
    }
    if (found.doc === undefined) {
      yield* sleep(SETTLE_MS, false)
      if (!isSame(reading, yield* readFile(settings, false))) return 'again'
    }
    last = reading
    yield* deliver(found)
    return outcome
  }

  function* deliver({ doc, error }: Reading): Steps<void> {
    const wasDeleted = isDeleted
    isDeleted = doc === undefined && !error
    try {
      if (error) throw yield* mentionBackup(error, settings, false)
      const output = isDeleted ? undefined : yield* outputFor(doc, settings, false)
      if (isStopped || (wasDeleted && isDeleted)) return
      // An async listener is not waited for, but its failure is reported.
      Promise.resolve(listener(output)).catch(onError)
    } catch (failure) {
      // Should `onError` throw, that is an unhandled rejection, and not the end of the watch.
      if (!isStopped) Promise.reject(failure).catch(onError)
    }
  }

  const watcher = new PathWatcher(settings.path, look)
  return () => {
    isStopped = true
    watcher.stop()
  }
}

function* readFile(settings: Settings, sync: boolean): Steps<Reading> {
  try {
    return { bytes: yield* readVersion(settings.path, sync, sizeCheck(settings)) }
  } catch (error) {
    return { error: error as Error }
  }
}

function parse(reading: Reading, settings: Settings): Reading {
  try {
    return reading.error ? reading : { doc: documentOf(sourceOf(reading.bytes, settings), settings) }
  } catch (error) {
    return { error: error as Error }
  }
}

function isSame(a: Reading, b: Reading): boolean {
  return a.bytes && b.bytes
    ? a.bytes.equals(b.bytes)
    : a.bytes === b.bytes && a.error?.message === b.error?.message
}
