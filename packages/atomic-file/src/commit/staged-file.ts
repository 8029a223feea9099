import type { BigIntStats } from 'node:fs'
import {
  atExit,
  codeOf,
  explain,
  INLINE_BYTES,
  type Io,
  NOT_PERMITTED,
  platform,
  quietly,
  type Steps,
  tolerate,
} from '@x/core'
import type { Content } from '../content.js'
import { applyAttributes, stagingMode } from './attributes.js'
import { IN_PLACE_ADVICE, overwrite } from './in-place.js'
import { markCommitted, overtakenError } from './outcome.js'
import { isInDoubt, replace } from './replace.js'
import type { StageEntry } from './stage.js'
import type { Target } from './target.js'

/**
 * A file's next version.
 *
 * - open: it exists in the stage, and can be filled.
 * - sealed: it is whole, synced and closed, and has its owner and mode.
 * - published: it is the target, though the directory has yet to be synced.
 *
 * `discard` is always called, and after a publish only tidies the stage.
 */
export class StagedFile {
  private size = 0
  private inStage = true
  private discarded = false
  private identity: BigIntStats | undefined
  private readonly cancelExit = atExit(() => this.unstage(this.target.io.as(true)))

  private constructor(
    readonly target: Target,
    readonly entry: StageEntry,
    private fd: number | undefined,
    private readonly mode: number,
  ) {}

  static *create(target: Target, entry: StageEntry): Steps<StagedFile> {
    const { io, stage } = target
    const mode = stagingMode(target)
    return new StagedFile(target, entry, yield* stage.add(io, () => io.open(entry.path, 'wx', mode)), mode)
  }

  *seal(content: Content): Steps<void> {
    const { target } = this
    const { io } = target
    const fd = this.fd as number
    // A file can appear after this one was created, when a transaction is finished on the way.
    if (this.mode & ~stagingMode(target) & 0o077)
      yield* tolerate(io.fchmod(fd, stagingMode(target)), ...NOT_PERMITTED)
    if (typeof content === 'function') {
      yield* content((bytes) => this.append(fd, bytes))
      yield* target.reexamine()
    } else yield* this.append(fd, content)
    yield* applyAttributes(target, fd)
    if (target.durable) yield* io.fsync(fd)
    if (!io.local) this.identity = yield* io.fstatExact(fd)
    this.fd = undefined
    yield* io.closeWritten(fd)
  }

  /** `ELOCKLOST` if another writer has deleted this file. */
  *publish(): Steps<true> {
    const { target } = this
    const { io, settings } = target
    let done: boolean
    try {
      done = yield* replace(target.freeing, this.entry.path, target.path, settings.beforeCommit)
    } catch (error) {
      if (isInDoubt(io, error)) throw markCommitted(error, 'unknown')
      if (codeOf(error) !== 'EBUSY' || platform().isPassing(error)) throw error
      if (!settings.inPlace) throw explain(error, IN_PLACE_ADVICE)
      done = yield* overwrite(target, this.entry.path)
    }
    // NFS repeats a request whose answer went astray, and the repeat of a rename finds no source.
    if (!done && this.identity) done = (yield* quietly(io.sameFile(target.path, this.identity))) ?? false
    if (!done) throw overtakenError(target.path, io)
    this.inStage = false
    return true
  }

  /** While entrusted to a transaction's record, the file outlasts `discard` and an exit. */
  entrust(entrusted: boolean): void {
    this.inStage = !entrusted
  }

  /** Takes the file away unpublished. `ELOCKLOST` if another writer had deleted it. */
  *withdraw(): Steps<void> {
    const { io, path } = this.target
    if (!(yield* io.unlink(this.entry.path))) throw overtakenError(path)
    this.inStage = false
  }

  /** With `isFollowed` the stage is left for the next writer. Does nothing the second time. */
  *discard(isFollowed = false): Steps<void> {
    const { fd, target } = this
    if (this.discarded) return
    this.discarded = true
    this.cancelExit()
    if (fd !== undefined) yield* target.io.close(fd)
    yield* this.unstage(target.io, isFollowed)
  }

  private *unstage(io: Io, isFollowed = false): Steps<void> {
    const { stage } = this.target
    if (this.inStage) yield* stage.drop(this.size > INLINE_BYTES ? io.slow : io, this.entry)
    if (isFollowed) stage.tidyLater(io)
    else yield* stage.tidy(io)
  }

  private *append(fd: number, bytes: Uint8Array): Steps<void> {
    const { io } = this.target
    const at = this.size
    this.size += bytes.length
    // The kernel holds back a writer that has dirtied many pages, even in small pieces.
    yield* (this.size > 16 * INLINE_BYTES ? io.slow : io).write(fd, bytes, at)
  }
}
