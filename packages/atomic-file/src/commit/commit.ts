// The fenced commit, for one file. Any lease can end under a paused writer, so it does not trust its lock:
// each commit creates its staged file and then deletes everyone else's, and of two that overlap, at least one
// has nothing left to rename.
import { type Steps, settle } from '@x/core'
import type { Content } from '../content.js'
import { DirectorySync } from './directory.js'
import { changedError, markCommitted } from './errors.js'
import { removeFenced } from './removal.js'
import { StagedFile } from './staged-file.js'
import { sweep } from './sweep.js'
import type { Target } from './target.js'
import { Version } from './version.js'

/** A file's next content; `null` deletes it, and `undefined` leaves it as it is. */
export type Change = Content | null | undefined

/** Whoever asks for a commit: it says what to write, and holds the lock. */
export interface Writer {
  /**
   * - edit: the change depends on what the files hold.
   * - guest: an edit without the lock. It gives way to any other transaction, rather than stop it.
   * - replace: the change does not depend on them, but no other transaction may commit over it unseen.
   * - plain: as replace, but it stops nobody and nobody stops it.
   */
  readonly kind: 'edit' | 'guest' | 'replace' | 'plain'
  /** One change for each file, or `undefined` to call the commit off. Only an edit is given `versions`. */
  decide(versions: readonly Pick<Version, 'bytes'>[]): Steps<readonly Change[] | undefined>
  /** Throws to call the commit off at the last moment. */
  check(): void
  /** For one file: its next version is whole and synced. */
  beforeRename?(staged: StagedFile): Steps<void>
  /** The changes have been made, and the commit no longer needs the lock. */
  landed(): Steps<void>
  /** After `landed`: another writer is waiting for the lock. */
  isFollowed(): boolean
}

export function* commitFile(target: Target, writer: Writer): Steps<void> {
  // 1. Create a file with a unique name in the stage.
  const staged = yield* StagedFile.create(
    target,
    target.stage.newEntry(writer.kind === 'plain' ? 'write' : 'fence'),
  )
  const directory = new DirectorySync(target)
  let version: Version | undefined
  let changed = false
  try {
    // 2. Delete every other transaction's file there.
    yield* sweep(
      target,
      staged.entry,
      writer.kind === 'plain' ? 'ignore' : writer.kind === 'guest' ? 'yield' : 'stop',
    )
    // 3. Read the file, and decide on the change. A directory that cannot be synced is found first.
    yield* directory.open()
    if (writer.kind === 'replace') yield* target.examine()
    else if (writer.kind !== 'plain') version = yield* Version.settled(target)
    const changes = yield* writer.decide(version ? [version] : [])
    if (!changes) return
    const [change] = changes
    // 4. Write and sync the staged file.
    if (change) yield* staged.fill(change)
    // 5. Look at the file again, and rename the staged one over it.
    changed = yield* apply(staged, change, version, writer)
    // 6. Sync the directory. The lock need not wait for that, since the next transaction makes the same sync
    // even if it changes nothing.
    yield* directory.syncDuring(unlock(staged, version, writer))
  } catch (error) {
    throw changed ? markCommitted(error) : error
  } finally {
    yield* tidy(staged, version, writer)
    yield* directory.close()
  }
}

/** Says whether the file changed. */
function* apply(
  staged: StagedFile,
  change: Change,
  version: Version | undefined,
  writer: Writer,
): Steps<boolean> {
  const { target } = staged
  if (change === undefined || (change === null && !target.prior)) {
    writer.check()
    yield* staged.withdraw()
    if (change === null) yield* target.removeBackup()
    return false
  }
  if (writer.beforeRename) yield* writer.beforeRename(staged)
  const lastLook = (): Steps<void> => lookAgain(staged, version, writer)
  yield* change ? staged.publish(lastLook) : removeFenced(staged, lastLook)
  return true
}

/** The fence stops other transactions. An editor takes no part in that, and only this look sees its save. */
function* lookAgain(staged: StagedFile, version: Version | undefined, writer: Writer): Steps<void> {
  writer.check()
  if (!version || (yield* version.isCurrent())) return
  yield* staged.withdraw()
  throw changedError(staged.target.path)
}

function* unlock(staged: StagedFile, version: Version | undefined, writer: Writer): Steps<void> {
  yield* writer.landed()
  yield* tidy(staged, version, writer)
}

function* tidy(staged: StagedFile, version: Version | undefined, writer: Writer): Steps<void> {
  if (version) yield* version.close()
  yield* staged.discard({ leaveStage: writer.isFollowed() })
}

/** A writer for a commit that is made on the way of another, under that one's lock. */
export function writerOf(
  kind: Writer['kind'],
  decide: (version?: Version) => Change = () => undefined,
): Writer {
  return {
    kind,
    decide: ([version]: readonly Version[]) => settle([decide(version)]),
    check: () => {},
    landed: () => settle(undefined),
    isFollowed: () => false,
  }
}
