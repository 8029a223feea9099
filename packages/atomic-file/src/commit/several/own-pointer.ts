import { fs, NOT_PERMITTED, paths, type Steps, tolerate } from '@x/core'
import { overtakenError } from '../errors.js'
import type { StageEntry } from '../stage.js'
import type { Target } from '../target.js'
import { digestOf, NO_FILE, POINTER_VERSION } from './pointer.js'

/** A pointer, for the transaction that writes it. */
export class OwnPointer {
  readonly #target: Target
  #priorAt = 0

  constructor(
    target: Target,
    readonly entry: StageEntry,
  ) {
    this.#target = target
  }

  /**
   * Its paths are relative, so that they hold wherever the tree is mounted. It gets its name only once it is
   * whole: a sweeper must be able to tell which transaction to stop.
   */
  *write(all: readonly Target[], homeInode: string): Steps<void> {
    const { io, path, stage } = this.#target
    const files = all.map((each) => paths.relative(stage.parent, each.path).split(paths.sep).join('/'))
    const fields = {
      'x-transaction': POINTER_VERSION,
      files,
      self: all.indexOf(this.#target),
      homeInode,
      prior: NO_FILE,
    }
    const bytes = Buffer.from(`${JSON.stringify(fields)}\n`)
    this.#priorAt = bytes.lastIndexOf(NO_FILE)
    const draft = this.entry.sibling('fence')
    const fd = yield* stage.add(io, () => io.open(draft.path, 'wx', 0o644))
    try {
      yield* io.write(fd, bytes, 0)
      yield* tolerate(io.fchmod(fd, 0o644), ...NOT_PERMITTED)
      // A network disk shows others nothing until it is flushed.
      if (!io.local) yield* io.fsync(fd)
    } finally {
      yield* io.close(fd)
    }
    if (!(yield* io.rename(draft.path, this.entry.path))) throw overtakenError(path)
  }

  /** Notes which version the part replaces. It is written in place, so a sweeper never finds the pointer torn. */
  *notePrior(bytes: Buffer | undefined): Steps<void> {
    const { io, path, syncsFile } = this.#target
    const fd = yield* tolerate(
      io.open(this.entry.path, fs.constants.O_WRONLY | (fs.constants.O_NOFOLLOW ?? 0)),
      'ENOENT',
    )
    if (fd === undefined) throw overtakenError(path)
    try {
      yield* io.write(fd, Buffer.from(digestOf(bytes)), this.#priorAt)
      if (syncsFile || !io.local) yield* io.fsync(fd)
    } finally {
      yield* io.close(fd)
    }
  }
}
