// What @x/atomic-json and `transformFile` ask for. Paths are absolute, and settings have been checked.
import { badArgument, codeOf, locate, type Steps } from '@x/core'
import { REMOVE } from '../commit/change.js'
import type { Commit } from '../commit/commit.js'
import { removeWithoutSpace } from '../commit/removal.js'
import { Transaction } from '../commit/several/commit.js'
import { MOST_FILES } from '../commit/several/pointer.js'
import { Target } from '../commit/target.js'
import { GroupCommit } from '../group/commit.js'
import type { Work } from './apply.js'
import type { Batch } from './batch.js'
import type { FileRequest } from './call.js'
import type { Edit } from './edit.js'
import { submitWork } from './transact.js'

/** Runs `edit` once, under the file's lock, and gives its result once its change is durable. */
export function editFile<Result>(file: FileRequest, edit: Edit<Result>, sync: boolean): Steps<Result> {
  const { fsync = true, chown, inPlace, preserve, backup } = file.settings
  // Whoever lands a group knows none of its members' options.
  const mayShare = fsync === true && !chown && !inPlace && !preserve && !backup
  return submitWork([file], mayShare ? { edit, commitFor: inGroup } : { edit }, sync) as Steps<Result>
}

function inGroup(batch: Batch<Work>): Commit | undefined {
  const hold = batch.hold?.holds.at(-1)
  if (!hold?.settings.party) return undefined
  const isLast = (): boolean => batch.count === batch.calls.length
  return new GroupCommit(batch.targets[0] as Target, hold, batch.current, batch.round === 1, isLast)
}

/** As `editFile`, for files that change together or not at all. The first gives `lock`, `signal` and `fsync`. */
export function editFiles<Result>(
  files: readonly FileRequest[],
  edit: Edit<Result>,
  sync: boolean,
): Steps<Result> {
  if (files.length > MOST_FILES)
    throw badArgument(`A transaction takes 1 to ${MOST_FILES} files; got ${files.length}`, files[0]?.path)
  if (files.length === 1) return editFile(files[0] as FileRequest, edit, sync)
  return submitWork(
    files,
    { edit, commitFor: ({ targets }) => new Transaction(targets) },
    sync,
  ) as Steps<Result>
}

/** Deletes the file, whatever it holds: under its lock, unless the disk has no room for one. */
export function* removeFile(file: FileRequest, sync: boolean): Steps<void> {
  try {
    yield* submitWork([file], { changes: [REMOVE] }, sync)
  } catch (error) {
    if (!['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '') || Object(error).committed) throw error
    yield* removeWithoutSpace(new Target(yield* locate(file.path, sync), file.settings))
  }
}
