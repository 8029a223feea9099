// The commit for several files, which change together or not at all. Its record is an empty file in the first
// file's stage, its home, and the record's name is the transaction's state:
//
// - pending: each stage has a pointer to the record. A writer that meets one deletes the record.
// - committed: each new version is whole and synced, as a part. A writer that meets one renames it.
// - no record: every part has been renamed, or none ever will be.
import { atExit, codeOf, createFile, discard, ioFor, quietly, type Steps, tolerate } from '@x/core'
import type { Change, Contents } from '../change.js'
import type { Commit } from '../commit.js'
import { syncDirectory } from '../directory.js'
import { changedError, markCommitted, overtakenError } from '../errors.js'
import { isInDoubt } from '../rename.js'
import type { StageEntry } from '../stage.js'
import { sweep } from '../sweep.js'
import { syncsDirectory, type Target } from '../target.js'
import { together } from '../together.js'
import { witnessOf } from './part.js'
import { Participant } from './participant.js'
import { inodeOf } from './pointer.js'

export class Transaction implements Commit {
  readonly #targets: readonly Target[]
  readonly #home: Target
  readonly #pending: StageEntry
  readonly #files: Participant[]
  /** While `owed`, what is in the stages is needed to finish the transaction, and outlives this thread. */
  #state: 'pending' | 'owed' | 'over' = 'pending'
  readonly #cancelExit = atExit(() => this.#unstage(true))

  constructor(targets: readonly Target[]) {
    this.#targets = targets
    this.#home = targets[0] as Target
    this.#pending = this.#home.stage.newEntry('pending')
    this.#files = targets.map((target) => new Participant(target, this.#pending))
  }

  /** 1. Creates the pending record, puts a pointer to it in every stage, and sweeps each. */
  *begin(): Steps<void> {
    const { io, stage } = this.#home
    yield* stage.add(io, () => createFile(io, this.#pending.path))
    const homeInode = (yield* inodeOf(io, stage.parent)) ?? ''
    for (const file of this.#files) {
      const { target, pointer } = file
      yield* file.writePointer(this.#targets, homeInode)
      yield* sweep(target, pointer, yield* target.io.readdir(target.stage.path))
    }
  }

  /** 2. While the record stands nobody else has changed a file, so the versions are of one moment. */
  *read(): Steps<Contents> {
    for (const file of this.#files) yield* file.read()
    yield* this.#assertPending()
    return this.#files.map(({ version }) => version.bytes)
  }

  *publish(changes: readonly Change[], check: () => void): Steps<void> {
    const { io, path, settings } = this.#home
    const files = this.#files
    if (!changes.some(Buffer.isBuffer)) {
      // What was read may be a predecessor's, and not yet flushed.
      if (syncsDirectory(settings)) yield* together(this.#parentSyncs(files), io.sync)
      check()
      if (!(yield* io.unlink(this.#pending.path))) throw overtakenError(path)
      return
    }
    // 3. Write each new version as a part, and flush all that a recovery would need. A part beside a pointer that
    // a power cut has emptied could not be settled, so pointers come first.
    yield* together(
      files.map((file) => file.notePrior()),
      io.sync,
    )
    for (const [index, file] of files.entries()) yield* file.createPart(changes[index])
    const syncs =
      settings.fsync === false ? [] : [...this.#targets.map(syncStage), ...this.#parentSyncs(files)]
    yield* together([...files.map((file) => file.fillPart()), ...syncs], io.sync)
    yield* this.#commit(check)
    try {
      yield* this.#land()
    } catch (error) {
      throw Object(error).committed ? error : markCommitted(error)
    }
  }

  /** The record must not go before the last flush, so `publish` has made that. */
  *finish(): Steps<void> {}

  *close(): Steps<void> {
    this.#cancelExit()
    for (const { part } of this.#files) if (part) yield* part.discard()
    yield* this.#unstage(this.#home.io.sync)
  }

  /** 4. Looks at the files again, and renames the record to committed. */
  *#commit(check: () => void): Steps<void> {
    const { io, path } = this.#home
    for (const file of this.#files) {
      if (yield* file.isReady()) continue
      yield* this.#assertPending()
      throw changedError(file.target.path)
    }
    check()
    const record = this.#pending.sibling('committed')
    // The rename may land even as this thread exits.
    this.#enter('owed')
    try {
      if (yield* io.rename(this.#pending.path, record.path)) return
      // NFS repeats a request whose answer went astray, and the repeat finds no source.
      if (!io.local && (yield* quietly(io.lstat(record.path)))) return
      throw overtakenError(path, { isCertain: io.local })
    } catch (error) {
      // Where the disk cannot say, the next writer decides by what it finds.
      if (isInDoubt(io, error)) throw markCommitted(error, 'unknown')
      if (io.local || codeOf(error) !== 'ELOCKLOST') this.#enter('pending')
      throw error
    }
  }

  /** 5. Renames each part over its file, and flushes. */
  *#land(): Steps<void> {
    try {
      yield* this.#rollForward()
    } catch (error) {
      // Readers would see the old versions until the next write.
      yield* quietly(this.#rollForward())
      throw error
    }
    yield* together(
      this.#files.map((file) => file.ensureLanded()),
      this.#home.io.sync,
    )
  }

  *#rollForward(): Steps<void> {
    const { io, settings } = this.#home
    const syncsFile = settings.fsync !== false
    const changed = this.#files.filter(({ part }) => part)
    if (syncsFile) yield* syncStage(this.#home)
    for (const file of changed) yield* file.land()
    if (syncsFile) yield* together(this.#parentSyncs(changed), io.sync)
    yield* io.unlink(this.#pending.sibling('committed').path)
    this.#state = 'over'
  }

  #enter(state: 'pending' | 'owed'): void {
    this.#state = state
    for (const { part } of this.#files) if (part) part.state = state === 'owed' ? 'entrusted' : 'staged'
  }

  *#assertPending(): Steps<void> {
    if (!(yield* this.#home.io.lstat(this.#pending.path))) throw overtakenError(this.#home.path)
  }

  #parentSyncs(files: readonly Participant[]): Steps<void>[] {
    const parents = new Map(files.map(({ target }) => [target.stage.parent, target.io]))
    return [...parents].map(([parent, io]) => syncDirectory(io, parent))
  }

  *#unstage(sync: boolean): Steps<void> {
    for (const { io: own, stage } of this.#targets) {
      const io = ioFor(sync, own.local)
      if (!((yield* quietly(stage.exists(io))) ?? (yield* quietly(stage.exists(io))))) continue
      yield* discard(io, witnessOf(this.#pending, stage.path).path)
      if (this.#state === 'owed') continue
      if (stage === this.#home.stage && this.#state === 'pending') yield* discard(io, this.#pending.path)
      for (const kind of ['fence', 'pointer'] as const)
        yield* discard(io, this.#pending.sibling(kind, stage.path).path)
      yield* stage.tidy(io)
    }
  }
}

/** A stage that is gone was cleared by another writer or by a person, and a later step notices. */
function syncStage({ io, stage }: Target): Steps<unknown> {
  return tolerate(syncDirectory(io, stage.path), 'ENOENT')
}
