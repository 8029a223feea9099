import { codeOf, evict, type Io, inside, ioFor, quietly, REMOVED, type Steps, throughLink } from '@x/core'
import { syncDirectory } from './directory.js'
import { markCommitted, overtakenError } from './errors.js'
import { isInDoubt, renameOver } from './rename.js'
import type { StageEntry } from './stage.js'
import type { StagedFile } from './staged-file.js'
import { sweep } from './sweep.js'
import { syncsDirectory, type Target } from './target.js'

/**
 * Deletes the target under the fence. An unlink would go through however late it came, so the file is moved
 * into an entry that any later transaction removes. That entry is a fence of its own, and takes over from
 * the staged file: the sweep stops whoever began before it existed.
 */
export function* removeFenced(
  staged: StagedFile,
  lastLook: (staged: StagedFile) => Steps<void>,
  isLinked = false,
): Steps<void> {
  const { target } = staged
  const { io, path, stage } = target
  // A sandbox may refuse the move into a directory.
  const entry = isLinked ? stage.newEntry('fence') : staged.entry.sibling('removal')
  try {
    yield* stage.add<unknown>(io, () =>
      isLinked ? io.symlink('..', entry.path) : io.mkdir(entry.path, 0o777),
    )
    yield* sweep(
      target,
      staged.entry,
      (yield* io.readdir(stage.path)).filter((name) => name !== entry.name),
    )
    yield* lastLook(staged)
    if (!(yield* io.lstat(staged.entry.path))) throw overtakenError(path)
    yield* target.removeBackup()
    yield* stage.hide(io)
    const to = isLinked ? throughLink(entry) : inside(entry.path, REMOVED)
    const isMoved = yield* renameOver(io, path, to)
    if (!isMoved) throw overtakenError(path, { isCertain: io.local })
  } catch (error) {
    if (isLinked || codeOf(error) !== 'EXDEV')
      throw isInDoubt(io, error) ? markCommitted(error, 'unknown') : error
    yield* removeFenced(staged, lastLook, true)
  } finally {
    yield* clear(ioFor(io.sync, false), entry)
  }
}

/** The deleted file may be a secret, so one fault does not stop this. */
function* clear(io: Io, entry: StageEntry): Steps<void> {
  for (let tries = 0; tries < 2; tries++) yield* quietly(evict(io, entry))
}

/** For a disk with no room for a lock or a fence, where deleting is the cure. It still stops other writers. */
export function* removeWithoutSpace(target: Target): Steps<void> {
  const { io, path, stage, settings } = target
  if (yield* stage.exists(io)) yield* sweep(target, stage.newEntry('removal'), yield* io.readdir(stage.path))
  yield* target.removeBackup()
  yield* ioFor(io.sync, false).unlink(path)
  yield* stage.tidy(io)
  try {
    if (syncsDirectory(settings)) yield* syncDirectory(io, stage.parent)
  } catch (error) {
    throw markCommitted(error)
  }
}
