// A write without a lock. It carries none of the lock's code, so that a program that only writes loads none.
import { block, type Steps } from '@x/core'
import { followWithBackup } from '../commit/backup.js'
import type { Content } from '../commit/change.js'
import { Replacement } from '../commit/commit.js'
import { useCommonStage } from '../commit/common-stage.js'
import { markCommitted } from '../commit/errors.js'
import { assertLikePlainWrite } from '../commit/refusals.js'
import type { Target } from '../commit/target.js'
import type { CommitSettings } from '../options.js'
import { type Batch, isSharable } from './batch.js'
import { Call } from './call.js'
import { submit } from './submit.js'

/** Replaces the file, whatever it holds. `path` is absolute, and the settings have been checked. */
export function writePlainly(
  path: string,
  content: Content,
  settings: CommitSettings,
  sync: boolean,
): Steps<unknown> {
  return submit(new Call([{ path, settings }], content, sync), writeBatch)
}

function* writeBatch(batch: Batch<Content>): Steps<void> {
  const { current: first } = batch
  const target = batch.targets[0] as Target
  const commit = new Replacement(target, 'write')
  try {
    if (batch.pass?.isCrowded && !batch.isApart && isSharable(first.work, first.settings))
      yield* useCommonStage(target)
    yield* commit.begin()
    if (target.settings.strict) yield* assertLikePlainWrite(target, first.path)
    batch.hasBegun = true
    let content = first.work
    if (typeof content === 'function' || first.settings.onStaged) block(first)
    // Only the last of the writes that wait together need reach the disk.
    const accepts = ({ work, settings }: Call<Content>): boolean =>
      isSharable(first.work, first.settings) &&
      isSharable(work, settings) &&
      !first.settings.isLenient === !settings.isLenient &&
      first.settings.keepMode === settings.keepMode &&
      first.settings.keepOwner === settings.keepOwner
    while (first.files[0]?.waiters.size || batch.count < batch.calls.length) {
      const next = batch.take(accepts)
      if (!next) break
      content = next.work
    }
    yield* commit.replace(content, first.settings.signal && (() => batch.check()))
    try {
      yield* commit.finish()
      yield* followWithBackup(target)
    } catch (error) {
      throw markCommitted(error)
    }
  } finally {
    yield* commit.close()
  }
}
