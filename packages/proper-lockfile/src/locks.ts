// The locks that this thread holds, by file, and proper-lockfile's three operations on them.
import { adopt, atExit, type Io, paths, quietly, runAsync, runSync, type Steps, settle } from '@x/core'
import { type HeldDirectory, holderOf, type Timing, takeDirectory } from '@x/lock/internal'
import { canonical, diskOn, realIo } from './disk.js'
import type { LockOptions } from './options.js'
import { withRetries } from './retries.js'

export interface Held {
  readonly file: string
  readonly directory: HeldDirectory
  readonly io: Io | undefined
  readonly options: LockOptions
  readonly cancelExit: () => void
  released: boolean
}

export const locks: Record<string, Held> = Object.create(null)

export function failure(code: string, message: string, fields?: object): Error {
  return adopt(Object.assign(new Error(message), { code }, fields))
}

/** As in proper-lockfile, an option that is present counts even if it is `undefined`. */
function withDefaults(options: LockOptions | undefined): LockOptions {
  return { stale: 10_000, realpath: true, ...options }
}

/** proper-lockfile refuses no value: it moves each into its range. */
function timingOf(options: LockOptions): Timing {
  const stale = Math.min(Math.ceil(Math.max(Number(options.stale) || 0, 2000)), 2 ** 31 - 1)
  const update = Number(options.update ?? stale / 2) || 0
  return { stale, update: Math.max(Math.min(update, stale / 2), 1000) }
}

function lockPath(file: string, options: LockOptions): string {
  return paths.resolve(options.lockfilePath || `${file}.lock`)
}

export function* lock(name: string, given: LockOptions | undefined, sync: boolean): Steps<Held> {
  const options = withDefaults(given)
  const file = yield* canonical(name, options, sync)
  const path = lockPath(file, options)
  const once = (): Steps<Held> => attempt(file, path, options, sync)
  return yield* sync || !options.retries
    ? once()
    : settle(withRetries(options.retries, () => runAsync(once())))
}

function* attempt(file: string, path: string, options: LockOptions, sync: boolean): Steps<Held> {
  const timing = timingOf(options)
  locks[file]?.directory.loseIfStalled(timing.stale)
  const io = yield* realIo(path, options.fs, sync)
  const disk = diskOn(io, options.fs, sync)
  const directory = yield* takeDirectory(disk, path, timing.stale)
  if (!directory) throw failure('ELOCKED', 'Lock file is already being held', { file })

  const held: Held = {
    file,
    directory,
    io,
    options,
    cancelExit: atExit(() => release(held, true)),
    released: false,
  }
  locks[file] = held
  // Whoever takes the owner file from us also removes the directory, and that loss is reported.
  if (io) directory.owner?.keep(io, () => {})
  directory.keep(disk, timing, (cause) => compromise(held, cause))
  return held
}

function forget(held: Held): void {
  held.released = true
  held.cancelExit()
  if (locks[held.file] === held) delete locks[held.file]
}

/** The lock is free to be taken again by the time `onCompromised` is called. What that throws is uncaught. */
function compromise(held: Held, cause: unknown): void {
  if (held.released) return
  forget(held)
  runSync(quietly(held.directory.release(diskOn(held.io, held.options.fs, true))))
  const error = cause
    ? Object.assign(cause as Error, { code: 'ECOMPROMISED' })
    : failure('ECOMPROMISED', 'Unable to update lock within the stale threshold')
  // A tick could come after this thread's next `lock` has resolved.
  queueMicrotask(() => {
    if (!held.options.onCompromised) throw error
    held.options.onCompromised(error)
  })
}

export function* release(held: Held, sync: boolean, calls = held.options.fs): Steps<void> {
  if (held.released) throw failure('ERELEASED', 'Lock is already released')
  forget(held)
  yield* held.directory.release(diskOn(held.io, calls, sync))
}

export function* unlock(name: string, given: LockOptions | undefined, sync: boolean): Steps<void> {
  const options = withDefaults(given)
  const held = locks[yield* canonical(name, options, sync)]
  if (!held) throw failure('ENOTACQUIRED', 'Lock is not acquired/owned by you')
  yield* release(held, sync, options.fs)
}

export function* check(name: string, given: LockOptions | undefined, sync: boolean): Steps<boolean> {
  const options = withDefaults(given)
  const path = lockPath(yield* canonical(name, options, sync), options)
  const disk = diskOn(yield* realIo(path, options.fs, sync), options.fs, sync)
  return (yield* holderOf(disk, path, timingOf(options).stale)) !== undefined
}
