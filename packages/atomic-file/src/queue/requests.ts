// What a writer can ask of the queue. Paths are absolute, and settings have been checked.
import { badArgument, type Steps } from '@x/core'
import { commitShared, mayShare } from '../chain/commit.js'
import { commitFile } from '../commit/commit.js'
import { removeWithoutSpace } from '../commit/removal.js'
import { commitFiles } from '../commit/several/commit.js'
import { MOST_FILES } from '../commit/several/pointer.js'
import type { Target } from '../commit/target.js'
import type { Content } from '../content.js'
import type { CommitSettings } from '../options.js'
import type { Batch } from './batch.js'
import { Draft, type Work } from './draft.js'
import type { Edit } from './edit.js'
import type { FileRequest } from './job.js'
import { submit } from './submit.js'

function onOneFile(batch: Batch<Work>): Steps<void> {
  const { leader, relay } = batch
  const { lock, deadline } = leader
  const [draft, target] = [new Draft(batch), batch.targets[0] as Target]
  if (!relay?.isActive || !lock) return draft.commitAll(() => commitFile(target, draft))
  const turn = { relay, settings: lock.settings, deadline, isLast: () => draft.isLast }
  return draft.commitAll(() => commitShared(target, draft, turn))
}

function onSeveral(batch: Batch<Work>): Steps<void> {
  const draft = new Draft(batch)
  return draft.commitAll(() => commitFiles(batch.targets, draft))
}

/** Replaces the file, whatever it holds. Only with a `lock` is that a transaction. */
export function writeContent(
  path: string,
  content: Content,
  settings: CommitSettings,
  sync: boolean,
): Steps<unknown> {
  return submit({ files: [{ path, settings }], work: { content }, perform: onOneFile, isPlain: true }, sync)
}

/** Deletes the file under its lock, whatever it holds. */
export function removeFile(file: FileRequest, sync: boolean): Steps<unknown> {
  const work = { content: null }
  return submit(
    { files: [file], work, perform: onOneFile, isPlain: false, whenFull: removeWithoutSpace },
    sync,
  )
}

/** Runs `edit` once, under the file's lock, and gives its result once its change is durable. */
export function editFile<Result>(file: FileRequest, edit: Edit<Result>, sync: boolean): Steps<Result> {
  const request = {
    files: [file],
    work: { edit },
    perform: onOneFile,
    isPlain: false,
    mayShare: mayShare(file.settings),
  }
  return submit(request, sync) as Steps<Result>
}

/** As `editFile`, for files that change together or not at all. The first gives `lock`, `signal` and `fsync`. */
export function editFiles<Result>(
  files: readonly FileRequest[],
  edit: Edit<Result>,
  sync: boolean,
): Steps<Result> {
  if (files.length > MOST_FILES) {
    throw badArgument(`A transaction takes 1 to ${MOST_FILES} files; got ${files.length}`, files[0]?.path)
  }
  if (files.length === 1) return editFile(files[0] as FileRequest, edit, sync)
  return submit({ files, work: { edit }, perform: onSeveral, isPlain: false }, sync) as Steps<Result>
}
