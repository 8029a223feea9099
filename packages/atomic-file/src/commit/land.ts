import { quietly, type Steps } from '@x/lock/internal'
import { openToSync, syncOpened } from './directory.js'
import { markCommitted } from './outcome.js'
import type { Target } from './target.js'

/**
 * Runs `change`, which changes the target's directory and says whether it did, and makes that durable.
 * The sync is made even for no change: the version that was read may be a predecessor's, not yet synced.
 *
 * That also lets `meanwhile`, which frees the lock, come before the sync.
 */
export function* land(
  target: Target,
  change: () => Steps<boolean>,
  meanwhile?: () => Steps<void>,
): Steps<void> {
  const { io } = target
  // Opened first, so that a directory that cannot be synced is found while nothing has changed.
  const directory = target.durable ? yield* openToSync(io, target.stage.parent) : undefined
  let changed = false
  try {
    changed = yield* change()
    try {
      if (meanwhile) yield* meanwhile()
    } catch (error) {
      yield* quietly(syncOpened(io, directory))
      throw error
    }
    yield* syncOpened(io, directory)
  } catch (error) {
    throw changed ? markCommitted(error) : error
  } finally {
    if (directory !== undefined) yield* io.close(directory)
  }
}
