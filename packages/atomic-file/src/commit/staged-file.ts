import type { BigIntStats, Stats } from 'node:fs'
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
  settle,
  tolerate,
} from '@x/core'
import type { Content } from '../content.js'
import { applyAttributes, differInAttributes, stagingMode } from './attributes.js'
import { markCommitted, overtakenError } from './errors.js'
import { IN_PLACE_ADVICE, overwrite } from './in-place.js'
import { preserveAttributes } from './preserve.js'
import { createByLink, isInDoubt, replace } from './replace.js'
import type { StageEntry } from './stage.js'
import type { Target } from './target.js'
import { stampOf } from './version.js'

/**
 * A file's next version.
 *
 * - staged: it is in the stage, and ours to remove.
 * - entrusted: it belongs to a transaction's record, and outlasts `discard` and an exit.
 * - gone: it has been published or withdrawn.
 * - discarded: it is closed, and the stage is tidy. `discard` is always called.
 */
export class StagedFile {
  state: 'staged' | 'entrusted' | 'gone' | 'discarded' = 'staged'
  #size = 0
  #fd: number | undefined
  readonly #mode: number
  /** The version whose mode and owner it was given. */
  #modelledOn: Stats | undefined
  #identity: BigIntStats | undefined
  readonly #cancelExit = atExit(() => this.#remove(this.target.io.as(true), this.state))

  private constructor(
    readonly target: Target,
    readonly entry: StageEntry,
    fd: number | undefined,
    mode: number,
  ) {
    this.#fd = fd
    this.#mode = mode
  }

  static *create(target: Target, entry: StageEntry): Steps<StagedFile> {
    const { io, stage } = target
    const mode = stagingMode(target)
    const fd = yield* stage.add(io, () => io.open(entry.path, 'wx', mode))
    // Where an open file cannot be swept, a callback that hangs must not keep the next transaction out.
    const staysOpen = platform().replacesOpenFiles || entry.kind !== 'fence' || !(mode & 0o200)
    if (!staysOpen) yield* io.close(fd)
    return new StagedFile(target, entry, staysOpen ? fd : undefined, mode)
  }

  /** Afterwards it is whole and synced, and has its owner and mode. */
  *fill(content: Content): Steps<void> {
    const { target } = this
    const { io, settings } = target
    this.#fd ??= yield* tolerate(io.open(this.entry.path, 'r+'), 'ENOENT')
    const fd = this.#fd
    if (fd === undefined) throw overtakenError(target.path)
    if (settings.onStaged) yield* settle(settings.onStaged(this.entry.path))
    // The target can have appeared since this file was created.
    if (this.#mode & ~stagingMode(target) & 0o077) {
      yield* tolerate(io.fchmod(fd, stagingMode(target)), ...NOT_PERMITTED)
    }
    if (settings.preserve) yield* preserveAttributes(target, fd)
    if (typeof content === 'function') {
      yield* content((bytes) => this.#append(fd, bytes))
      // Its pieces may have been slow to come.
      const { prior } = target
      yield* target.examine()
      target.prior ??= prior
    } else yield* this.#append(fd, content)
    yield* this.#takeAttributes(fd)
    if (target.syncsFile) yield* io.fsync(fd)
    if (!io.local) this.#identity = yield* io.fstatExact(fd)
  }

  /** Between `fill` and `seal`. */
  *stamp(): Steps<string> {
    return stampOf(yield* this.target.io.fstat(this.#fd as number))
  }

  /** Closes it, having followed a change of the target's mode or owner that was seen since `fill`. */
  *seal(): Steps<void> {
    const fd = this.#fd
    if (fd === undefined) return
    if (differInAttributes(this.#modelledOn, this.target.prior)) yield* this.#takeAttributes(fd)
    this.#fd = undefined
    yield* this.target.io.closeWritten(fd)
  }

  /** Makes it the target; `ELOCKLOST` if it has been deleted. `lastLook` comes before each try. */
  *publish(lastLook: () => Steps<void>): Steps<void> {
    const { target, entry } = this
    const { io, settings } = target
    const ready = (): Steps<void> => this.#ready(lastLook)
    let done: boolean
    try {
      done = yield* (settings.flag === 'wx' ? createByLink : replace)(
        target.freeing,
        entry.path,
        target.path,
        ready,
      )
    } catch (error) {
      if (isInDoubt(io, error)) throw markCommitted(error, 'unknown')
      if (codeOf(error) !== 'EBUSY' || platform().isPassing(error)) throw error
      if (!settings.inPlace) throw explain(error, IN_PLACE_ADVICE)
      done = yield* overwrite(target, entry.path, lastLook)
    }
    // NFS repeats a request whose answer went astray, and the repeat of a rename finds no source.
    if (!done && this.#identity) done = (yield* quietly(io.sameFile(target.path, this.#identity))) ?? false
    if (!done) throw overtakenError(target.path, { isCertain: io.local })
    if (settings.flag !== 'wx') this.state = 'gone'
  }

  /** Takes it away unpublished; `ELOCKLOST` if it had been deleted. */
  *withdraw(): Steps<void> {
    const { io, path } = this.target
    if (this.state === 'gone') return
    if (!(yield* io.unlink(this.entry.path))) throw overtakenError(path)
    this.state = 'gone'
  }

  /** Never fails. `leaveStage` spares the next writer making the directory again. */
  *discard({ leaveStage = false } = {}): Steps<void> {
    const { state } = this
    if (state === 'discarded') return
    this.state = 'discarded'
    this.#cancelExit()
    if (this.#fd !== undefined) yield* this.target.io.close(this.#fd)
    yield* this.#remove(this.target.io, state, leaveStage)
  }

  *#ready(lastLook: () => Steps<void>): Steps<void> {
    yield* lastLook()
    yield* this.seal()
  }

  *#takeAttributes(fd: number): Steps<void> {
    this.#modelledOn = this.target.prior
    yield* applyAttributes(this.target, fd, this.entry.path)
  }

  *#remove(io: Io, state: StagedFile['state'], leaveStage = false): Steps<void> {
    const { stage } = this.target
    if (state === 'staged') yield* stage.drop(this.#size > INLINE_BYTES ? io.slow : io, this.entry)
    if (leaveStage) stage.tidyLater(io)
    else yield* stage.tidy(io)
  }

  *#append(fd: number, bytes: Uint8Array): Steps<void> {
    const { io } = this.target
    const at = this.#size
    this.#size += bytes.length
    // The kernel holds back a writer that has dirtied many pages, even in small pieces.
    yield* (this.#size > 16 * INLINE_BYTES ? io.slow : io).write(fd, bytes, at)
  }
}
