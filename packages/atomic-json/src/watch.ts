import type { FSWatcher } from 'node:fs'
import { readVersion } from '@x/atomic-file/internal'
import {
  aFunction,
  check,
  checkOptions,
  clock,
  fs,
  locate,
  paths,
  quietly,
  runAsync,
  runSync,
  type Steps,
  sleep,
  timers,
} from '@x/core'
import { documentOf, sourceOf } from './formats/json/draft.js'
import { type Settings, sizeCheck } from './options.js'
import { parseWith } from './schema.js'

export interface WatchOptions {
  /** Gets each error of reading, of the schema or of the listener; watching goes on. By default a warning. */
  onError?: ((error: Error) => void) | undefined
}

/** Events do not come from network disks, missing directories or swapped links, so a poll stands behind them. */
const POLL_MS = 500
/** An editor that saves leaves the file cut short or missing for a moment. */
const SETTLE_MS = 50
/** `command > file` leaves it blank for as long as the command runs. */
const BLANK_MS = 2000

/** The file's bytes, `undefined` if it is missing, or why it could not be read. */
type Sight = Buffer | undefined | Error

export function watchFile(
  settings: Settings,
  listener: (doc: unknown) => void,
  options?: WatchOptions,
): () => void {
  check('listener', listener, aFunction, settings.path)
  checkOptions(options, { onError: aFunction }, settings.path)
  return new Watcher(settings, listener, options?.onError ?? ((error) => process.emitWarning(error))).stop
}

class Watcher {
  readonly #settings: Settings
  readonly #listener: (doc: unknown) => void
  readonly #onError: (error: Error) => void
  readonly #poll: NodeJS.Timeout
  #events: FSWatcher | undefined
  /** Which directory `#events` watches, and for which name. */
  #watched = ''
  /** The file's identity and times as of the last read, or empty if it must be read again. */
  #stamp = ''
  #seen: Sight
  /** When the file was first found blank, while it is too soon to call it missing. */
  #blankSince: number | undefined
  #deleted: boolean
  #heard = false
  #looking = false
  #stopped = false

  constructor(settings: Settings, listener: (doc: unknown) => void, onError: (error: Error) => void) {
    this.#settings = settings
    this.#listener = listener
    this.#onError = onError
    // Blocking, this once, so that whatever the caller writes next counts as new.
    this.#seen = runSync(this.#see(true))
    this.#deleted = this.#seen === undefined
    this.#poll = timers().setInterval(() => this.#wake(), POLL_MS)
    this.#wake()
  }

  readonly stop = (): void => {
    this.#stopped = true
    timers().clearInterval(this.#poll)
    this.#events?.close()
  }

  #wake(): void {
    if (!this.#looking) void runAsync(this.#look())
  }

  *#look(): Steps<void> {
    this.#looking = true
    try {
      do {
        const heard = this.#heard
        this.#heard = false
        const stamp = (yield* quietly(this.#survey())) ?? ''
        if (!heard && stamp !== '' && stamp === this.#stamp) continue
        const sight = yield* this.#see(false)
        yield* this.#report(sight)
        // A read that failed may work the next time, with no change to the file.
        this.#stamp = sight instanceof Error || this.#blankSince !== undefined ? '' : stamp
      } while (this.#heard && !this.#stopped)
    } finally {
      this.#looking = false
    }
  }

  /** Watches the real file's directory, as a watch on the file would end with its first replacement. */
  *#survey(): Steps<string> {
    const { path, io } = yield* locate(this.#settings.path, false)
    const directory = yield* io.lstat(paths.dirname(path))
    const watched = `${directory?.ino} ${directory?.birthtimeMs} ${path}`
    if (watched !== this.#watched && !this.#stopped) {
      this.#watched = watched
      this.#listen(path)
    }
    const file = yield* io.lstat(path)
    return `${watched} ${file?.ino} ${file?.size} ${file?.mtimeMs} ${file?.ctimeMs}`
  }

  #listen(path: string): void {
    this.#events?.close()
    try {
      this.#events = fs.watch(paths.dirname(path), (_, name) => {
        if (name !== null && name !== paths.basename(path)) return
        this.#heard = true
        this.#wake()
      })
      this.#events.on('error', () => {
        this.#watched = ''
      })
    } catch {
      // No directory yet, or no watches left: the poll does the work, and tries this again.
      this.#watched = ''
    }
  }

  *#see(sync: boolean): Steps<Sight> {
    try {
      return yield* readVersion(this.#settings.path, sync, sizeCheck(this.#settings))
    } catch (error) {
      return error as Error
    }
  }

  *#report(sight: Sight): Steps<void> {
    const { schema, path } = this.#settings
    const blankSince = this.#blankSince ?? clock()
    this.#blankSince = undefined
    if (isSame(sight, this.#seen)) return
    const found = this.#parse(sight)
    if (found === undefined && sight !== undefined && clock() < blankSince + BLANK_MS) {
      this.#blankSince = blankSince
      return
    }
    if (found === undefined || found instanceof Error) {
      yield* sleep(SETTLE_MS, false)
      this.#heard ||= !isSame(sight, yield* this.#see(false))
      if (this.#heard) return
    }
    this.#seen = sight
    const repeated = this.#deleted && found === undefined
    this.#deleted = found === undefined
    try {
      if (found instanceof Error) throw found
      const doc = found === undefined ? undefined : yield* parseWith(schema, found, path, false)
      if (this.#stopped || repeated) return
      // An async listener is not waited for, but its failure is reported.
      Promise.resolve(this.#listener(doc)).catch(this.#onError)
    } catch (error) {
      if (!this.#stopped) this.#onError(error as Error)
    }
  }

  #parse(sight: Sight): unknown {
    try {
      return sight instanceof Error ? sight : documentOf(sourceOf(sight, this.#settings), this.#settings)
    } catch (error) {
      return error
    }
  }
}

function isSame(a: Sight, b: Sight): boolean {
  if (a instanceof Error || b instanceof Error)
    return a instanceof Error && b instanceof Error && a.message === b.message
  return a && b ? a.equals(b) : a === b
}
