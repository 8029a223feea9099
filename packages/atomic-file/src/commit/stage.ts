import type { Stats } from 'node:fs'
import {
  type Entry,
  EntryDirectory,
  euid,
  type Io,
  isPlanted,
  newEntry,
  paths,
  SHARED_DIRECTORY_ADVICE,
  type Steps,
  sidecar,
  systemError,
} from '@x/core'

/**
 * - write: a plain write's new content.
 * - fence: a transaction's new content. Deleting it stops that transaction.
 * - removal: a directory that a transaction moves the file into, to delete it.
 * - pointer, part, pending, committed: a transaction over several files.
 */
export const KINDS = ['write', 'fence', 'removal', 'pointer', 'part', 'pending', 'committed'] as const
export type StageKind = (typeof KINDS)[number]
export type StageEntry = Entry<StageKind>

/** A writer that cannot be shown dead is taken for dead once its file has not grown for this long. */
const ABANDONED_MS = 60 * 60 * 1000

/** `.<name>.stage`, where a file's next version is prepared. */
export class Stage extends EntryDirectory<StageKind> {
  readonly path: string
  /** The directory of the file, and of this one. */
  readonly parent: string
  /** Writes of other files use it too. */
  readonly isCommon: boolean = false

  constructor(readonly target: string) {
    super()
    this.path = sidecar(target, '.', '.stage')
    this.parent = paths.dirname(target)
  }

  newEntry(kind: StageKind, number = 0): StageEntry {
    return newEntry(this.path, kind, ABANDONED_MS, number)
  }

  *exists(io: Io): Steps<boolean> {
    const found = yield* io.lstat(this.path)
    if (found) yield* this.vet(io, found)
    return found !== undefined
  }

  protected *vet(io: Io, found: Stats): Steps<void> {
    if (!found.isDirectory())
      throw systemError('ENOTDIR', this.path, `is in the way of staging ${this.target}. Move it elsewhere.`)
    if (found.uid !== euid()) yield* this.assertTrusted(io, found)
  }

  /** A sticky directory lets only a file's owner replace it. Staging must not open that to others. */
  *assertTrusted(io: Io, found: Stats): Steps<void> {
    if (found.uid === 0 || !isPlanted(found, yield* io.lstat(this.parent))) return
    if (found.uid === (yield* io.lstat(this.target))?.uid) return
    throw systemError('EACCES', this.path, `is in use by another user. ${SHARED_DIRECTORY_ADVICE}`)
  }
}
