import { quietly, type Steps, settle, Waiter } from '@x/core'
import { type Holder, inspect, type LockOptions } from '@x/lock'
import { addressesAt, type Handle, settingsFrom, take, takeInAnyMode } from '@x/lock/internal'
import type { Releases } from './layout.js'

/** Takes one of the locks in a directory of releases. */
export function* lockAt({ path, io }: Releases, lockPath: string, options?: LockOptions): Steps<Handle> {
  const settings = settingsFrom({ ...options, lockPath }, io.sync, path)
  const waiter = new Waiter(io.sync, settings.timeout, [settings.signal])
  return (yield* take(yield* addressesAt([], settings), settings, waiter, takeInAnyMode)).leaveOpen()
}

/** A pin is a share of the release's lock. The release may be gone by the time that is granted. */
export function pin(releases: Releases, name: string, label: string | undefined): Steps<Handle> {
  return lockAt(releases, releases.sidecar(name, 'lock'), { mode: 'shared', label })
}

export function* holdersOf(releases: Releases, name: string): Steps<Holder[]> {
  const lockPath = releases.sidecar(name, 'lock')
  return (yield* settle(inspect(lockPath, { lockPath }))).holders
}

/** Runs `work`, and then frees the lock. The first error is the one that is thrown. */
export function* whileHeld<T>(lock: Handle, work: Steps<T>): Steps<T> {
  let result: T
  try {
    result = yield* work
  } catch (error) {
    yield* quietly(lock.end(false))
    throw error
  }
  yield* lock.end(false)
  return result
}
