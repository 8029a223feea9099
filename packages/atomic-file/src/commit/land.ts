import { runAsync, type Steps, settle } from '@x/core'
import { openToSync, syncOpened } from './directory.js'
import { markCommitted } from './outcome.js'
import type { Target } from './target.js'

export interface Aftermath {
  /** Runs as soon as the lock is no longer needed. */
  unlock?: () => Steps<void>
  /** Runs while the disk works on the last sync. It must not fail. */
  tidy: () => Steps<void>
}

/**
 * Runs `change`, which changes the target's directory and says whether it did, and makes that durable.
 * The sync is made even for no change: the version that was read may be a predecessor's, not yet synced.
 * That is what lets the lock be freed before the sync.
 */
export function* land(target: Target, change: Steps<boolean>, { unlock, tidy }: Aftermath): Steps<void> {
  const { io } = target
  // Opened first, so that a directory that cannot be synced is found while nothing has changed.
  const directory = target.durable ? yield* openToSync(io, target.stage.parent) : undefined
  let changed = false
  try {
    changed = yield* change
    // An async caller's sync starts at once, in the thread pool; a sync caller's must not keep the lock.
    const started = io.sync ? undefined : runAsync(syncOpened(io, directory))
    started?.catch(() => {})
    try {
      if (unlock) yield* unlock()
      yield* tidy()
    } finally {
      yield* started ? settle(started) : syncOpened(io, directory)
    }
  } catch (error) {
    throw changed ? markCommitted(error) : error
  } finally {
    if (directory !== undefined) yield* io.close(directory)
  }
}
