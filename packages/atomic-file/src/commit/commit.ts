// The fenced commit, for one file. Any lease can end under a paused writer, so it does not trust its lock:
// each commit creates its staged file and then deletes everyone else's, and of two that overlap, at least one
// has nothing left to rename.
import { adopt, codeOf, paths, platform, type Steps } from '@x/core'
import { publishAcross } from './across.js'
import { type Change, type Contents, KEEP, REMOVE } from './change.js'
import { flushDirectory, startFlush } from './directory.js'
import { changedError, overtakenError } from './errors.js'
import { removeFenced } from './removal.js'
import { StagedFile } from './staged-file.js'
import { sweep } from './sweep.js'
import type { Target } from './target.js'
import { readSettled, type Version } from './version.js'

/** A change of one file or several. Its caller drives it, in this order, and always calls `close`. */
export interface Commit {
  /** What it read is other processes' draft, which may never land. */
  readonly isTentative?: boolean
  /** Afterwards no transaction that began earlier can change the files. */
  begin(): Steps<void>
  /** Left out by a caller whose change does not depend on what the files hold. */
  read(): Steps<Contents>
  /** One change for each file. `check` throws to call it off at the last moment. Afterwards it needs no lock. */
  publish(changes: readonly Change[], check: () => void): Steps<void>
  /** Afterwards the change is durable. */
  finish(): Steps<void>
  /** Never fails. */
  close(): Steps<void>
}

/** Replaces one file. As a plain `write` it stops nobody, and nobody stops it. */
export class Replacement {
  /** The file as it was read, if it was. */
  version: Version | undefined
  protected staged: StagedFile | undefined
  protected directory: number | undefined
  protected flush: Promise<void> | undefined

  constructor(
    readonly target: Target,
    private readonly kind: 'write' | 'fence',
  ) {}

  /** `mayStop` is asked between the sight of other entries and their removal, and throws to spare them. */
  *begin(mayStop?: () => Steps<void>): Steps<void> {
    const { target } = this
    const { io, stage, settings } = target
    // 1. Create a file with a unique name in the stage.
    this.staged = new StagedFile(target, stage.newEntry(this.kind))
    yield* this.staged.create()
    // 2. Delete every other transaction's file there.
    const names = stage.isCommon ? undefined : yield* io.readdir(stage.path)
    if (names && (names.length > 1 || names[0] !== this.staged.entry.name)) {
      if (mayStop) yield* mayStop()
      yield* sweep(target, this.staged.entry, names)
    }
    // A directory that cannot be flushed is found before anything has changed.
    if (settings.fsync === false || settings.fsync === 'file' || !platform().syncsDirectories) return
    try {
      this.directory = yield* io.open(paths.dirname(target.path), 'r')
    } catch (error) {
      if (codeOf(error) !== 'EACCES' || !settings.isLenient) throw error
    }
  }

  /** 4. Writes and flushes the staged file. 5. Renames it over the file, each try after a `lastLook`. */
  *replace(
    content: Exclude<Change, string>,
    lastLook?: (staged: StagedFile) => Steps<void> | void,
  ): Steps<void> {
    const staged = this.staged as StagedFile
    yield* staged.fill(content)
    let isDone: boolean
    try {
      isDone = yield* staged.publish(lastLook)
    } catch (error) {
      if (codeOf(error) !== 'EXDEV') throw error
      isDone = yield* publishAcross(this.target, staged.entry, lastLook)
    }
    if (!isDone) throw overtakenError(this.target.path, { isCertain: this.target.io.local })
    this.flush = startFlush(this.target, this.directory)
  }

  /** 6. Flushes the directory. The lock need not wait: the next transaction does so too, even if it changes nothing. */
  *finish(): Steps<void> {
    // Held open until now, the replaced version has its blocks freed after the lock, and not under it.
    if (this.version) yield* this.version.close()
    if (this.staged) yield* this.staged.discard()
    try {
      if (this.flush) yield this.flush
      else if (this.directory !== undefined) yield* flushDirectory(this.target.io, this.directory)
    } catch (error) {
      // Calls on other files may share the flush, and each marks its error as its own.
      throw adopt(Object.assign(new Error((error as Error).message), error))
    }
  }

  *close(): Steps<void> {
    if (this.version) yield* this.version.close()
    if (this.staged) yield* this.staged.discard()
    if (this.directory !== undefined) yield* this.target.io.close(this.directory)
    this.directory = undefined
  }
}

/** A transaction on one file. */
export class FileCommit extends Replacement implements Commit {
  constructor(target: Target) {
    super(target, 'fence')
  }

  /** 3. Reads the file, for the caller to decide on its change. */
  *read(): Steps<Contents> {
    this.version = yield* readSettled(this.target)
    return [this.version.bytes]
  }

  /** `beforeRename` is given the next version once that is whole and flushed. */
  *publish(
    [change = KEEP]: readonly Change[],
    check: () => void,
    beforeRename?: (staged: StagedFile) => Steps<void>,
  ): Steps<void> {
    const { target, version } = this
    const own = this.staged as StagedFile
    const lastLook = this.#lastLook.bind(this, check, beforeRename)
    if (!version) yield* target.examine()
    if (typeof change !== 'string') return yield* this.replace(change, lastLook)
    if (change === REMOVE && target.prior) yield* removeFenced(own, lastLook)
    else {
      check()
      yield* own.withdraw()
      if (change === REMOVE) yield* target.removeBackup()
    }
    this.flush = startFlush(this.target, this.directory)
  }

  /** The fence stops other transactions. An editor takes no part in that, and only this look sees its save. */
  *#lastLook(
    check: () => void,
    beforeRename: ((staged: StagedFile) => Steps<void>) | undefined,
    staged: StagedFile,
  ): Steps<void> {
    if (beforeRename) yield* beforeRename(staged)
    if (this.version && !(yield* this.version.isCurrent())) {
      yield* (this.staged as StagedFile).withdraw()
      throw changedError(this.target.path)
    }
    check()
  }
}
