import { codeOf, euid, SHARED_DIRECTORY_ADVICE, STICKY, type Steps, systemError } from '@x/core'
import { type Change, commitFile, writerOf } from '../commit.js'
import { markCommitted, overtakenError, transactionError } from '../errors.js'
import { MOUNT_POINT_ADVICE } from '../replace.js'
import type { StageEntry } from '../stage.js'
import { StagedFile } from '../staged-file.js'
import type { Target } from '../target.js'
import { isSameContent, Version } from '../version.js'
import { OwnPointer } from './own-pointer.js'
import { conflictError, type Landing, landPart, witnessOf } from './part.js'

/** One file's share in a transaction over several, for the process that runs it. `close` is always called. */
export class Participant {
  readonly pointer: OwnPointer
  /** Set by `read`. */
  version!: Version
  /** Only a file that changes has one. */
  part: StagedFile | undefined
  #bytes: Buffer | undefined
  #landing: Landing | undefined

  constructor(
    readonly target: Target,
    record: StageEntry,
  ) {
    this.pointer = new OwnPointer(target, record.sibling('pointer', target.stage.path))
  }

  *read(): Steps<void> {
    this.version = yield* Version.settled(this.target)
    // A transaction can have hundreds of files.
    yield* this.version.close()
  }

  notePrior(): Steps<void> {
    return this.pointer.notePrior(this.version.bytes)
  }

  *createPart(change: Change): Steps<void> {
    if (!change) return
    yield* assertReplaceable(this.target)
    this.#bytes = change as Buffer
    this.part = yield* StagedFile.create(this.target, this.pointer.entry.sibling('part'))
    const { io, stage } = this.target
    yield* io.close(yield* stage.add(io, () => io.open(witnessOf(this.pointer.entry).path, 'wx', 0o644)))
  }

  *fillPart(): Steps<void> {
    if (this.part) yield* this.part.fill(this.#bytes as Buffer)
  }

  /** False if another program has changed the file since it was read. */
  *isReady(): Steps<boolean> {
    const { io, path } = this.target
    // Only a person removes a pointer and leaves the record, by cleaning up under us.
    if (!(yield* io.lstat(this.pointer.entry.path))) throw overtakenError(path)
    if (!(yield* this.version.isCurrent())) return false
    if (this.part) yield* this.part.seal()
    return true
  }

  *land(): Steps<void> {
    const { io, stage } = this.target
    this.#landing ??= yield* landPart(io, stage, this.pointer.entry)
  }

  /** A part that is gone was renamed by another writer, or deleted with its stage. We still have its bytes. */
  *ensureLanded(): Steps<void> {
    const { target, version } = this
    if (typeof this.#landing === 'object') throw conflictError([this.#landing])
    if (this.#landing !== 'gone') return
    try {
      const found = yield* Version.read(target)
      yield* found.close()
      if (isSameContent(found.bytes, this.#bytes)) return
      if (!found.isSameAs(version) && (yield* target.io.lstat(witnessOf(this.pointer.entry).path))) return
      const again = (now?: Version): Change => {
        if (!now?.isSameAs(version)) throw new Error('The file has changed since')
        return this.#bytes
      }
      yield* commitFile(target, writerOf('edit', again))
    } catch (cause) {
      const problem = 'may lack its share of a transaction, whose stage was removed during the commit.'
      const error = transactionError(
        target.path,
        `${problem} The other files have theirs. Read it, and mend it.`,
      )
      throw markCommitted(Object.assign(error, { cause }), 'unknown')
    }
  }

  *close(): Steps<void> {
    if (this.part) yield* this.part.discard()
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
