import { type Io, inside, quietly, retryOnce, type Steps, tolerate } from '@x/core'
import { markCommitted, overtakenError } from './outcome.js'
import { isInDoubt, replace } from './replace.js'
import type { StageEntry } from './stage.js'
import type { StagedFile } from './staged-file.js'

const REMOVED = 'file'

/**
 * Deletes the target under the fence. An unlink would go through however late it came, so the file is
 * moved into a directory that any later transaction removes. That directory is a fence of its own, and
 * takes over from the staged file: `sweep` stops whoever began before it existed.
 */
export function* removeFenced(staged: StagedFile, sweep: (spared: StageEntry) => Steps<void>): Steps<void> {
  const { io, path, stage, freeing } = staged.target
  const removal = staged.entry.sibling('removal')
  try {
    yield* stage.add(io, () => io.mkdir(removal.path, 0o777))
    yield* sweep(removal)
    yield* staged.withdraw()
    let moved: boolean
    try {
      moved = yield* replace(io, path, inside(removal.path, REMOVED))
    } catch (error) {
      throw isInDoubt(io, error) ? markCommitted(error, 'unknown') : error
    }
    if (!moved) throw overtakenError(path, io)
  } finally {
    yield* quietly(retryOnce(() => clearRemoval(freeing, removal)))
  }
}

/** Afterwards the directory is gone, and its owner can no longer move the file. */
export function* clearRemoval(io: Io, removal: StageEntry): Steps<void> {
  if (!(yield* io.lstat(removal.path))?.isDirectory()) return
  if ((yield* tolerate(io.rmdir(removal.path), 'ENOTEMPTY', 'EEXIST')) !== undefined) return
  yield* io.unlink(inside(removal.path, REMOVED))
  yield* io.rmdir(removal.path)
}
