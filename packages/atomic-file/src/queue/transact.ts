// Changes that are made under the lock. Paths are absolute, and settings have been checked.
import { block, runSync, type Steps } from '@x/core'
import { followWithBackup } from '../commit/backup.js'
import { type Change, type Content, isSameContent, KEEP, REMOVE } from '../commit/change.js'
import { type Commit, FileCommit } from '../commit/commit.js'
import { markCommitted } from '../commit/errors.js'
import { assertLikePlainWrite } from '../commit/refusals.js'
import type { Target } from '../commit/target.js'
import type { CommitSettings } from '../options.js'
import { applyAll, type Draft, type Work } from './apply.js'
import { Batch, isSharable } from './batch.js'
import { Call, type FileRequest } from './call.js'
import { FileLocking } from './locking.js'
import { submit } from './submit.js'

export function submitWork(files: readonly FileRequest[], work: Work, sync: boolean): Steps<unknown> {
  const mayShare = files.length === 1 && work.commitFor !== undefined
  return submit(
    new Call(files, work, sync, new FileLocking(files[0] as FileRequest, sync, mayShare)),
    transact,
  )
}

/** Replaces the file under its lock, whatever it holds. */
export function writeLocked(
  path: string,
  content: Content,
  settings: CommitSettings,
  sync: boolean,
): Steps<unknown> {
  return submitWork([{ path, settings }], { changes: [content] }, sync)
}

/** One round of a batch, from the fence to the last flush. */
function* transact(batch: Batch<Work>): Steps<void> {
  const { targets, current: first, hold, written: superseded } = batch
  const isAlone = targets.length === 1 && !hold?.holds.at(-1)?.tickets
  const commit: Commit = (!isAlone && first.work.commitFor?.(batch)) || new FileCommit(targets[0] as Target)
  const draft: Draft = new Map()
  let hasLanded = superseded ? superseded.hasLanded : false
  if (hold && !batch.sync) hold.finish = () => finishNow(batch)
  try {
    yield* commit.begin()
    const stored = first.work.edit || superseded ? yield* commit.read() : undefined
    for (const [index, target] of targets.entries()) {
      draft.set(target.path, stored?.[index])
      if (target.settings.strict)
        yield* assertLikePlainWrite(target, (first.requests[index] as FileRequest).path)
    }
    batch.hasBegun = true
    hasLanded ??= [...draft].every(([path, bytes]) =>
      isSameContent(bytes as Buffer | undefined, superseded?.draft.get(path) as Buffer | undefined),
    )
    if (typeof first.work.changes?.[0] === 'function') block(first)
    if (superseded && hasLanded) batch.count = superseded.count
    else yield* applyAll(batch, draft)

    let isWanted = commit.isTentative
    for (let index = 0; index < batch.count; index++)
      isWanted ||= 'value' in Object(batch.calls[index]?.outcome)
    if (!isWanted || batch.isSuperseded) return
    const changes: Change[] = []
    for (const [index, { path }] of targets.entries()) {
      const next = draft.get(path)
      const isSame = stored && isSameContent(stored[index], next as Buffer | undefined)
      changes.push(isSame ? KEEP : (next ?? REMOVE))
    }
    batch.written = { draft, count: batch.count }
    yield* commit.publish(changes, batch.check.bind(batch))
    if (!commit.isTentative) batch.written.hasLanded = true

    // The change stands, or is in other processes' hands, so no error may keep us from seeing it to its end.
    let failure: { error: unknown } | undefined
    try {
      for (const [index, target] of targets.entries()) {
        if (commit.isTentative || batch.isSuperseded) break
        const content = draft.get(target.path)
        if (!content) continue
        const bytes = typeof content === 'function' ? undefined : content
        yield* (hasLanded || changes[index] !== KEEP ? followWithBackup : keepWithOptions)(target, bytes)
      }
      yield* batch.release()
    } catch (error) {
      failure = { error }
    }
    try {
      yield* commit.finish()
    } catch (error) {
      if (commit.isTentative) throw error
      failure = { error }
    }
    if (failure)
      throw changes.some((change) => change !== KEEP) ? markCommitted(failure.error) : failure.error
  } catch (error) {
    if (!superseded || hasLanded === false) throw error
    batch.count = superseded.count
    throw markCommitted(error, hasLanded ?? 'unknown')
  } finally {
    batch.written = undefined
    yield* commit.close()
  }
}

/** Options `mode` and `backup` also apply to content that stays. */
function* keepWithOptions(target: Target, bytes: Buffer | undefined): Steps<void> {
  const { io, path, prior, settings } = target
  const { mode, backup } = settings
  const isNewMode = prior && mode !== undefined && (prior.mode ^ mode) & 0o7777
  if (isNewMode) yield* io.chmod(path, mode & 0o7777)
  // A file that was found without a document says nothing against its backup.
  if ((isNewMode || backup) && !(bytes && settings.isBlank?.(bytes))) yield* followWithBackup(target, bytes)
}

/**
 * For a sync call of this thread, which cannot wait for the round that is under way. The changes that have been
 * applied are committed again, blocking, and that commit's fence stops the first. Then the lock is freed.
 */
function finishNow(batch: Batch<Work>): void {
  const { calls, hold, written } = batch
  const isBusy = ({ isCalling, work, settings }: Call<Work>): boolean =>
    isCalling || !isSharable(work.changes?.[0], settings)
  if (!hold || calls.some(isBusy)) return
  const applied = calls.splice(0, calls.findLastIndex(({ outcome }) => outcome) + 1)
  batch.hold = undefined
  batch.isSuperseded = true
  if (applied.length > 0) runSync(Object.assign(new Batch(applied, true), { hold, written, round: 1 }).run())
  else runSync(hold.end(true))
}
