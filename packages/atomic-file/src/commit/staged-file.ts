import type { BigIntStats, Stats } from 'node:fs'
import {
  atExit,
  codeOf,
  discard,
  evict,
  explain,
  INLINE_BYTES,
  type Io,
  ioFor,
  isSameFile,
  NOT_PERMITTED,
  platform,
  quietly,
  type Steps,
  settle,
  throughLink,
  tolerate,
} from '@x/core'
import { carryAcl } from './acl.js'
import { applyAttributes, stagingMode } from './attributes.js'
import type { Content } from './change.js'
import { markCommitted, overtakenError } from './errors.js'
import { IN_PLACE_ADVICE, overwrite } from './in-place.js'
import { createByLink, isInDoubt, renameOver } from './rename.js'
import type { StageEntry } from './stage.js'
import type { Target } from './target.js'

/** Comes before each try at a rename, and throws to call it off. */
export type LastLook = (staged: StagedFile) => Steps<void> | void

/**
 * A file's next version. `discard` is always called.
 *
 * - staged: it is in the stage, and ours to remove.
 * - entrusted: it belongs to a transaction's record, and outlasts `discard` and an exit.
 * - gone: it has been published or withdrawn.
 * - discarded: it is closed, and the stage is tidy.
 */
export class StagedFile {
  state: 'staged' | 'entrusted' | 'gone' | 'discarded' = 'discarded'
  fd: number | undefined
  /** Where the file itself is. */
  private readonly path: string
  private size = 0
  private mode = 0
  private hasAcl = false
  /** The version whose mode and owner it was given. */
  private model: Stats | undefined
  private identity: BigIntStats | undefined
  private cancelExit: (() => void) | undefined

  /** `isLinked` is for a sandbox: see `throughLink`. */
  constructor(
    readonly target: Target,
    readonly entry: StageEntry,
    isLinked = false,
  ) {
    this.path = isLinked ? throughLink(entry) : entry.path
  }

  *create(): Steps<void> {
    const { target, entry, path } = this
    const { io, stage } = target
    const mode = stagingMode(target)
    const isLinked = path !== entry.path
    const open = io.open.bind(io, path, 'wx', mode)
    if (isLinked) yield* stage.add(io, () => io.symlink('..', entry.path))
    else this.fd = yield* stage.add(io, open)
    this.mode = mode
    this.state = 'staged'
    this.cancelExit = atExit(() => this.discard(ioFor(true, io.local)))
    if (isLinked) this.fd = yield* tolerate(open(), 'ENOENT')
    // Where an open file cannot be swept, a callback that hangs must not keep the next transaction out.
    if (this.fd === undefined || platform().replacesOpenFiles || entry.kind !== 'fence' || !(mode & 0o200))
      return
    yield* io.close(this.fd)
    this.fd = undefined
  }

  /** Afterwards it is whole and flushed, and has its owner and mode. */
  *fill(content: Content): Steps<void> {
    const { target } = this
    const { io, settings, prior } = target
    this.fd ??= yield* tolerate(io.open(this.path, 'r+'), 'ENOENT')
    const { fd } = this
    if (fd === undefined) throw overtakenError(target.path)
    if (settings.onStaged) yield* settle(settings.onStaged(this.path))
    // The target can have appeared since this file was created.
    if (this.mode & ~stagingMode(target) & 0o077)
      yield* tolerate(io.fchmod(fd, stagingMode(target)), ...NOT_PERMITTED)
    // Only a group's right that others lack can be an ACL's mask.
    if (prior && (settings.preserve || (prior.mode >> 3) & ~prior.mode & 7))
      this.hasAcl = yield* carryAcl(target, prior, fd)
    // If we are killed, the copy must not end up in a commit or a tarball.
    yield* target.stage.hide(io)
    if (typeof content === 'function') {
      yield* content((bytes) => {
        this.size += bytes.length
        return io.write(fd, bytes, this.size - bytes.length)
      })
      // Its pieces may have been slow to come.
      yield* target.examine()
      target.prior ??= prior
    } else {
      this.size = content.length
      yield* io.write(fd, content, 0)
    }
    this.model = target.prior
    yield* applyAttributes(target, fd, this.path, this.hasAcl)
    if (settings.fsync !== false) yield* io.fsync(fd)
    if (!io.local) this.identity = yield* io.fstatExact(fd)
  }

  /** Closes it, having followed a change of the target's mode or owner that was seen since `fill`. */
  *seal(lastLook?: LastLook): Steps<void> {
    const { target, fd, model } = this
    const look = lastLook?.(this)
    if (look) yield* look
    const { prior } = target
    if (fd === undefined) return
    if (model?.mode !== prior?.mode || model?.uid !== prior?.uid || model?.gid !== prior?.gid)
      yield* applyAttributes(target, fd, this.path, this.hasAcl)
    this.fd = undefined
    yield* target.io.closeWritten(fd)
  }

  /** Makes it the target. False if it has been deleted. */
  *publish(lastLook?: LastLook, to = this.target.path): Steps<boolean> {
    const { target, path } = this
    const { io, settings } = target
    const ready = this.seal.bind(this, lastLook)
    // Freeing a large file's blocks takes a while.
    const freeing = (target.prior?.size ?? 0) > INLINE_BYTES ? ioFor(io.sync, false) : io
    let isDone: boolean
    try {
      isDone = yield* (settings.flag === 'wx' ? createByLink : renameOver)(freeing, path, to, ready)
    } catch (error) {
      if (isInDoubt(io, error)) throw markCommitted(error, 'unknown')
      if (codeOf(error) !== 'EBUSY' || platform().isPassing(error)) throw error
      if (!settings.inPlace) throw explain(error, IN_PLACE_ADVICE)
      isDone = yield* overwrite(target, path, ready)
    }
    // NFS repeats a request whose answer went astray, and the repeat of a rename finds no source.
    if (!isDone && this.identity) isDone = isSameFile(yield* quietly(io.lstatExact(to)), this.identity)
    if (isDone && settings.flag !== 'wx' && path === this.entry.path) this.state = 'gone'
    return isDone
  }

  /** Takes it away unpublished; `ELOCKLOST` if it had been deleted. */
  *withdraw(): Steps<void> {
    if (this.state !== 'gone' && !(yield* this.target.io.unlink(this.path)))
      throw overtakenError(this.target.path)
    this.state = 'gone'
  }

  /** Never fails. */
  *discard(io: Io = this.target.io): Steps<void> {
    const { state, fd, entry } = this
    if (state === 'discarded') return
    this.state = 'discarded'
    this.cancelExit?.()
    // At an exit, the thread pool may still be using it.
    if (fd !== undefined && io === this.target.io) yield* io.close(fd)
    if (this.path !== entry.path) yield* quietly(evict(io, entry))
    else if (state === 'staged')
      yield* discard(this.size > INLINE_BYTES ? ioFor(io.sync, false) : io, entry.path)
    yield* this.target.stage.tidy(io)
  }
}
