import {
  codeOf,
  createFile,
  discard,
  euid,
  evict,
  fs,
  NOT_PERMITTED,
  paths,
  quietly,
  SHARED_DIRECTORY_ADVICE,
  STICKY,
  type Steps,
  systemError,
  throughLink,
  tolerate,
} from '@x/core'
import { type Change, isSameContent } from '../change.js'
import { FileCommit } from '../commit.js'
import { markCommitted, overtakenError, transactionError } from '../errors.js'
import { MOUNT_POINT_ADVICE } from '../rename.js'
import type { StageEntry } from '../stage.js'
import { StagedFile } from '../staged-file.js'
import type { Target } from '../target.js'
import { readSettled, stampOf, Version } from '../version.js'
import { conflictError, type Landing, landPart, witnessOf } from './part.js'
import { digestOf, NO_FILE, POINTER_VERSION } from './pointer.js'

/** One file's share in a transaction over several, for the process that runs it. */
export class Participant {
  readonly pointer: StageEntry
  /** Set by `read`. */
  version!: Version
  /** Only a file that changes has one. */
  part: StagedFile | undefined
  #bytes: Buffer | undefined
  #landing: Landing | undefined
  #priorAt = 0

  constructor(
    readonly target: Target,
    record: StageEntry,
  ) {
    this.pointer = record.sibling('pointer', target.stage.path)
  }

  /**
   * Its paths are relative, so that they hold wherever the tree is mounted. It gets its name only once it is
   * whole: a sweeper must be able to tell which transaction to stop.
   */
  *writePointer(all: readonly Target[], homeInode: string): Steps<void> {
    const { io, path, stage } = this.target
    const files = all.map((each) => paths.relative(stage.parent, each.path).split(paths.sep).join('/'))
    const self = all.indexOf(this.target)
    const fields = { 'x-transaction': POINTER_VERSION, files, self, homeInode, prior: NO_FILE }
    const bytes = Buffer.from(`${JSON.stringify(fields)}\n`)
    this.#priorAt = bytes.lastIndexOf(NO_FILE)
    const draft = this.pointer.sibling('fence')
    const fd = yield* stage.add(io, () => io.open(draft.path, 'wx', 0o644))
    try {
      yield* io.write(fd, bytes, 0)
      yield* tolerate(io.fchmod(fd, 0o644), ...NOT_PERMITTED)
      // A network disk shows others nothing until it is flushed.
      if (!io.local) yield* io.fsync(fd)
    } finally {
      yield* io.close(fd)
    }
    if (!(yield* io.rename(draft.path, this.pointer.path))) throw overtakenError(path)
  }

  *read(): Steps<void> {
    this.version = yield* readSettled(this.target)
    // A transaction can have hundreds of files.
    yield* this.version.close()
  }

  /** Notes which version the part replaces. It is written in place, so a sweeper never finds the pointer torn. */
  *notePrior(): Steps<void> {
    const { io, path, settings } = this.target
    const { O_WRONLY, O_NOFOLLOW = 0 } = fs.constants
    const fd = yield* tolerate(io.open(this.pointer.path, O_WRONLY | O_NOFOLLOW), 'ENOENT')
    if (fd === undefined) throw overtakenError(path)
    try {
      yield* io.write(fd, Buffer.from(digestOf(this.version.bytes)), this.#priorAt)
      if (settings.fsync !== false || !io.local) yield* io.fsync(fd)
    } finally {
      yield* io.close(fd)
    }
  }

  *createPart(change: Change | undefined): Steps<void> {
    if (!Buffer.isBuffer(change)) return
    const { io, stage } = this.target
    yield* assertReplaceable(this.target)
    this.#bytes = change
    this.part = new StagedFile(this.target, this.pointer.sibling('part'))
    yield* this.part.create()
    yield* stage.add(io, () => createFile(io, witnessOf(this.pointer).path))
  }

  *fillPart(): Steps<void> {
    if (this.part) yield* this.part.fill(this.#bytes as Buffer)
  }

  /** False if another program has changed the file since it was read. */
  *isReady(): Steps<boolean> {
    const { io, path } = this.target
    // Only a person removes a pointer and leaves the record, by cleaning up under us.
    if (!(yield* io.lstat(this.pointer.path))) throw overtakenError(path)
    if (!(yield* this.version.isCurrent())) return false
    if (this.part) yield* this.part.seal()
    return true
  }

  *land(): Steps<void> {
    this.#landing ??= yield* landPart(this.target.io, this.target.stage, this.pointer)
  }

  /** A part that is gone was renamed by another writer, or deleted with its stage. We still have its bytes. */
  *ensureLanded(): Steps<void> {
    const { target, version } = this
    if (typeof this.#landing === 'object') throw conflictError([this.#landing])
    if (this.#landing !== 'gone') return
    const isAsRead = (now: Version | undefined): boolean =>
      stampOf(now?.stats) === stampOf(version.stats) && isSameContent(now?.bytes, version.bytes)
    const [found, again] = [new Version(target), new FileCommit(target)]
    try {
      yield* found.read()
      yield* found.close()
      if (isSameContent(found.bytes, this.#bytes)) return
      if (!isAsRead(found) && (yield* target.io.lstat(witnessOf(this.pointer).path))) return
      yield* again.begin()
      yield* again.read()
      if (!isAsRead(again.version)) throw new Error('The file has changed since')
      yield* again.publish([this.#bytes as Buffer], () => {})
      yield* again.finish()
    } catch (cause) {
      const problem = 'may lack its share of a transaction, whose stage was removed during the commit.'
      const error = transactionError(
        target.path,
        `${problem} The other files have theirs. Read it, and mend it.`,
      )
      throw markCommitted(Object.assign(error, { cause }), 'unknown')
    } finally {
      yield* again.close()
    }
  }
}

/** After the commit there is no way back, so the lasting reasons for a rename to fail are ruled out first. */
function* assertReplaceable({ io, path, prior, stage }: Target): Steps<void> {
  const me = euid()
  if (!prior || me === undefined) return
  const directory = yield* io.lstat(stage.parent)
  if (directory && directory.mode & STICKY && ![0, directory.uid, prior.uid].includes(me)) {
    throw systemError('EPERM', path, `is another user's, in a sticky directory. ${SHARED_DIRECTORY_ADVICE}`)
  }
  // A link cannot cross a mount, even one of the same file system. Nor, in some sandboxes, can it leave a directory.
  const probe = stage.newEntry('fence')
  for (const to of [probe.path, throughLink(probe)]) {
    try {
      if (to !== probe.path) yield* io.symlink('..', probe.path)
      return yield* io.link(path, to)
    } catch (error) {
      if (codeOf(error) !== 'EXDEV') return
    } finally {
      yield* to === probe.path ? discard(io, to) : quietly(evict(io, probe))
    }
  }
  throw systemError('EBUSY', path, `cannot join a transaction. ${MOUNT_POINT_ADVICE}.`)
}
