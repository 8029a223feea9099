import { inside, quietly, retryOnce, type Steps } from '@x/core'
import { syncDirectory } from './directory.js'
import { markCommitted, overtakenError } from './errors.js'
import { isInDoubt, replace } from './replace.js'
import { clearRemoval, REMOVED } from './stage.js'
import type { StagedFile } from './staged-file.js'
import { sweep } from './sweep.js'
import type { Target } from './target.js'

/**
 * Deletes the target under the fence. An unlink would go through however late it came, so the file is
 * moved into a directory that any later transaction removes. That directory is a fence of its own, and
 * takes over from the staged file: the sweep stops whoever began before it existed.
 */
export function* removeFenced(staged: StagedFile, lastLook: () => Steps<void>): Steps<void> {
  const { target } = staged
  const { io, path, stage, freeing } = target
  const removal = staged.entry.sibling('removal')
  try {
    yield* stage.add(io, () => io.mkdir(removal.path, 0o777))
    yield* sweep(target, removal)
    yield* lastLook()
    yield* staged.withdraw()
    yield* target.removeBackup()
    let moved: boolean
    try {
      moved = yield* replace(io, path, inside(removal.path, REMOVED))
    } catch (error) {
      throw isInDoubt(io, error) ? markCommitted(error, 'unknown') : error
    }
    if (!moved) throw overtakenError(path, { isCertain: io.local })
  } finally {
    yield* quietly(retryOnce(() => clearRemoval(freeing, removal)))
  }
}

/** For a disk with no room for a lock or a fence, where deleting is the cure. It still stops other writers. */
export function* removeWithoutSpace(target: Target): Steps<void> {
  const { io, path, stage } = target
  if (yield* stage.exists(io)) yield* sweep(target, stage.newEntry('removal'))
  yield* target.removeBackup()
  yield* target.freeing.unlink(path)
  yield* stage.tidy(io)
  try {
    if (target.syncsDirectory) yield* syncDirectory(io, stage.parent)
  } catch (error) {
    throw markCommitted(error)
  }
}
