import { quietly, type Steps } from '@x/core'
import type { LockOptions } from '@x/lock'
import { addressesAt, type Handle, settingsFrom, take } from '@x/lock/internal'
import type { Releases } from './layout.js'

/** Takes one of the locks in a directory of releases. */
export function* lockAt({ path, io }: Releases, lockPath: string, options?: LockOptions): Steps<Handle> {
  const settings = settingsFrom({ ...options, lockPath }, io.sync, path)
  return yield* take(yield* addressesAt([], settings), settings)
}

/** A pin is a share of the release's lock. The release may be gone by the time that is granted. */
export function pin(releases: Releases, name: string, label: string | undefined): Steps<Handle> {
  return lockAt(releases, releases.sidecar(name, 'lock'), { mode: 'shared', label })
}

/** Runs `work`, and then frees the lock. The first error is the one that is thrown. */
export function* whileHeld(lock: Handle, work: Steps<void>): Steps<void> {
  try {
    yield* work
  } catch (error) {
    yield* quietly(lock.letGo(false))
    throw error
  }
  yield* lock.letGo(false)
}
