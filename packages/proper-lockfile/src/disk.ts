import { codeOf, fs, type Io, ioFor, locate, paths, type Steps, settle, tolerate } from '@x/core'
import { type Disk, realDisk, type Seen } from '@x/lock/internal'
import type { UnlockOptions } from './options.js'

type Calls = Record<string, unknown>

/** Calls a function of a user's `fs`, in its callback or its Sync form. It is looked up anew each time. */
function* call<T>(calls: Calls, sync: boolean, name: string, ...args: unknown[]): Steps<T> {
  const method = calls[sync ? `${name}Sync` : name] as (...args: unknown[]) => T
  if (sync) return method.apply(calls, args)
  return yield* settle(
    new Promise<T>((resolve, reject) => {
      method.call(calls, ...args, (error: unknown, value: T) => (error ? reject(error) : resolve(value)))
    }),
  )
}

function* succeeds(steps: Steps<unknown>, unless: string): Steps<boolean> {
  try {
    yield* steps
    return true
  } catch (error) {
    if (codeOf(error) === unless) return false
    throw error
  }
}

/** The name by which a file's lock is known. */
export function* canonical(file: string, options: UnlockOptions, sync: boolean): Steps<string> {
  return options.realpath
    ? yield* call<string>(options.fs ?? fs, sync, 'realpath', file)
    : paths.resolve(file)
}

/** The real disk that holds the lock at `path`. If there is none, `mkdir` says why, or works in memory. */
export function* realIo(path: string, calls: Calls | undefined, sync: boolean): Steps<Io | undefined> {
  // Every wrapper of node:fs shares its constants. A file system in memory, such as memfs, has its own.
  if (calls?.constants !== undefined && calls.constants !== fs.constants) return undefined
  const place = yield* locate(path, sync, false)
  return place.hasDirectory ? place.io : undefined
}

/** Reaches the lock directly, or through the calls that the user has brought. */
export function diskOn(io: Io | undefined, calls: Calls | undefined, sync: boolean): Disk {
  if (io && !calls) return realDisk(ioFor(sync, io.local))
  const used = calls ?? (fs as unknown as Calls)
  return {
    sync,
    io: io && ioFor(sync, io.local),
    make: (at) => succeeds(call(used, sync, 'mkdir', at), 'EEXIST'),
    look: (at) => look(used, sync, at),
    touch: (at) => call(used, sync, 'utimes', at, new Date(), new Date()),
    remove: (at) => succeeds(call(used, sync, 'rmdir', at), 'ENOENT'),
  }
}

/** proper-lockfile reads only `mtime`, so that is all that a user's `stat` must give. */
function* look(calls: Calls, sync: boolean, path: string): Steps<Seen | undefined> {
  const found = yield* tolerate(call<Partial<Seen> & { mtime: Date }>(calls, sync, 'stat', path), 'ENOENT')
  if (!found) return undefined
  const mtimeMs = found.mtime.getTime()
  return { ino: found.ino ?? 0, mode: found.mode ?? 0, mtimeMs, ctimeMs: found.ctimeMs ?? mtimeMs }
}
