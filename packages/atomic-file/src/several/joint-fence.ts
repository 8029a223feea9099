import {
  atExit,
  codeOf,
  quietly,
  SHARED_DIRECTORY_ADVICE,
  STICKY,
  type Steps,
  systemError,
  tolerate,
} from '@x/core'
import { syncDirectory } from '../commit/directory.js'
import type { Change, Fence } from '../commit/fence.js'
import type { Aftermath } from '../commit/land.js'
import { markCommitted, overtakenError } from '../commit/outcome.js'
import { isInDoubt, MOUNT_POINT_ADVICE } from '../commit/replace.js'
import type { StageEntry } from '../commit/stage.js'
import { StagedFile } from '../commit/staged-file.js'
import { sweep } from '../commit/sweep.js'
import type { Target } from '../commit/target.js'
import { inodeOf, writePointer } from './pointer.js'
import { rollForward } from './recovery.js'

/**
 * The fence for several files, which change together or not at all. The record is an empty file in the
 * first file's stage, and its name is the transaction's state.
 *
 * - pending: each stage has a pointer to the record. A writer that meets one deletes the record.
 * - committed: each new version is whole and synced, as a part. A writer that meets one renames it.
 * - no record: every part has been renamed, or none ever will be.
 */
export class JointFence implements Fence {
  private readonly home: Target
  private readonly pending: StageEntry
  private readonly parts: StagedFile[] = []
  /** While set, what is in the stages is needed to finish the transaction. */
  private owed = false
  private readonly cancelExit = atExit(() => this.unstage(true))

  constructor(private readonly targets: readonly Target[]) {
    this.home = targets[0] as Target
    this.pending = this.home.stage.newEntry('pending')
  }

  *raise(): Steps<void> {
    const { home, pending, targets } = this
    yield* home.io.close(yield* home.stage.add(home.io, () => home.io.open(pending.path, 'wx', 0o644)))
    const homeInode = (yield* inodeOf(home.io, home.stage.parent)) ?? ''
    for (const target of targets) {
      const pointer = pending.sibling('pointer', target.stage.path)
      yield* writePointer(target, pointer, targets, homeInode)
      yield* sweep(target, pointer, true)
    }
  }

  *confirm(): Steps<void> {
    const { io, path } = this.home
    if (!(yield* io.lstat(this.pending.path))) throw overtakenError(path)
  }

  *commit(changes: readonly Change[], check: () => void, { unlock }: Aftermath): Steps<void> {
    const { home, pending, targets } = this
    for (const [index, target] of targets.entries()) {
      const change = changes[index]
      if (!change) continue
      yield* assertReplaceable(target)
      const part = yield* StagedFile.create(target, pending.sibling('part', target.stage.path))
      this.parts.push(part)
      yield* part.seal(change)
    }
    if (home.durable) yield* this.syncStages()
    for (const { io, path, stage } of targets) {
      // Only a person removes a pointer and leaves the record, by cleaning up under us.
      if (!(yield* io.lstat(pending.sibling('pointer', stage.path).path))) throw overtakenError(path)
    }
    check()
    if (this.parts.length > 0) yield* this.decide()
    else if (!(yield* home.io.unlink(pending.path))) throw overtakenError(home.path)
    try {
      if (this.owed) yield* this.finish()
      if (unlock) yield* unlock()
    } catch (error) {
      if (this.owed) yield* quietly(this.finish())
      throw this.parts.length > 0 ? markCommitted(error) : error
    }
  }

  *lower(): Steps<void> {
    this.cancelExit()
    for (const part of this.parts) yield* part.discard()
    yield* this.unstage(this.home.io.sync)
  }

  private *unstage(sync: boolean): Steps<void> {
    if (this.owed) return
    for (const { io: own, stage } of this.targets) {
      const io = own.as(sync)
      if (!(yield* quietly(stage.exists(io)))) continue
      const kinds =
        stage === this.home.stage
          ? (['pending', 'fence', 'pointer'] as const)
          : (['fence', 'pointer'] as const)
      for (const kind of kinds) yield* stage.drop(io, this.pending.sibling(kind, stage.path))
      yield* stage.tidy(io)
    }
  }

  /** Makes durable what was read, and everything that a recovery would need. */
  private *syncStages(): Steps<void> {
    const synced = new Set<string>()
    for (const { io, stage } of this.targets) {
      // A stage that is gone was cleared by a writer that deleted the record first.
      if (this.parts.length > 0) yield* tolerate(syncDirectory(io, stage.path), 'ENOENT')
      if (!synced.has(stage.parent)) yield* syncDirectory(io, stage.parent)
      synced.add(stage.parent)
    }
  }

  private *decide(): Steps<void> {
    const { io, path } = this.home
    const record = this.pending.sibling('committed')
    // From here the parts outlive this thread: the rename may land even as it exits.
    this.owed = true
    for (const part of this.parts) part.entrust(true)
    try {
      if (yield* io.rename(this.pending.path, record.path)) return
      // NFS repeats a request whose answer went astray, and the repeat finds no source.
      if (!io.local && (yield* quietly(io.lstat(record.path)))) return
      throw overtakenError(path, io)
    } catch (error) {
      // Where the disk cannot say, the next writer decides by what it finds.
      if (isInDoubt(io, error)) throw markCommitted(error, 'unknown')
      this.owed = !io.local && codeOf(error) === 'ELOCKLOST'
      for (const part of this.parts) part.entrust(this.owed)
      throw error
    }
  }

  private *finish(): Steps<void> {
    const { io, stage, durable } = this.home
    if (durable) yield* tolerate(syncDirectory(io, stage.path), 'ENOENT')
    const record = this.pending.sibling('committed')
    let wiped: string | undefined
    for (const { target } of this.parts) {
      if (yield* rollForward(target.io, target.stage, record, durable)) continue
      // Another writer that renames our part removes the record before it removes the pointer.
      const pointer = yield* target.io.lstat(record.sibling('pointer', target.stage.path).path)
      if (!pointer && (yield* io.lstat(record.path))) wiped = target.stage.path
    }
    yield* io.unlink(record.path)
    this.owed = false
    if (wiped)
      throw systemError(
        'ETRANSACTION',
        wiped,
        'was removed during the commit, so its file alone has not changed.',
      )
  }
}

/** After the commit there is no way back, so the lasting reasons for a rename to fail are ruled out first. */
function* assertReplaceable({ io, path, prior, stage }: Target): Steps<void> {
  if (!prior || !process.geteuid) return
  const directory = yield* io.lstat(stage.parent)
  const me = process.geteuid?.()
  if (directory && directory.mode & STICKY && ![0, directory.uid, prior.uid].includes(me ?? 0)) {
    throw systemError('EPERM', path, `is another user's, in a sticky directory. ${SHARED_DIRECTORY_ADVICE}`)
  }
  // A link cannot cross a mount, even one of the same file system.
  const probe = stage.newEntry('fence')
  try {
    yield* io.link(path, probe.path)
    yield* stage.drop(io, probe)
  } catch (error) {
    if (codeOf(error) === 'EXDEV')
      throw systemError('EBUSY', path, `cannot join a transaction. ${MOUNT_POINT_ADVICE}.`)
  }
}
