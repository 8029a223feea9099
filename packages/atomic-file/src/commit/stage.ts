import type { Stats } from 'node:fs'
import {
  atExit,
  Entry,
  euid,
  type Io,
  inside,
  isPlanted,
  paths,
  quietly,
  retryOnce,
  runAsync,
  SHARED_DIRECTORY_ADVICE,
  SideDirectory,
  type Steps,
  sidecar,
  systemError,
  timers,
  tolerate,
} from '@x/core'

/**
 * - write: a plain write's new content.
 * - fence: a transaction's new content. Deleting it stops that transaction.
 * - removal: a directory that a transaction moves the file into, to delete it.
 * - pointer, part, pending, committed: a transaction over several files.
 */
const KINDS = ['write', 'fence', 'removal', 'pointer', 'part', 'pending', 'committed'] as const
export type StageKind = (typeof KINDS)[number]
export type StageEntry = Entry<StageKind>

/** A writer that cannot be shown dead is taken for dead once its file has not grown for this long. */
const ABANDONED_MS = 60 * 60 * 1000

const LINGER_MS = 100
const lingering = new Set<string>()

/** `.<name>.stage`, where a file's next version is prepared. */
export class Stage extends SideDirectory {
  /** The directory of the file, and of this one. */
  readonly parent: string

  constructor(readonly target: string) {
    super(sidecar(target, '.', '.stage'))
    this.parent = paths.dirname(target)
  }

  newEntry(kind: StageKind, number = 0): StageEntry {
    return Entry.mine(this.path, kind, ABANDONED_MS, number)
  }

  /** For a caller with an entry here, which shows that the directory has been vetted. */
  *list(io: Io): Steps<StageEntry[]> {
    return Entry.parse(this.path, yield* io.readdir(this.path), KINDS)
  }

  /** Removes an entry of our own, for cleanup. A later writer clears one that stays. */
  *drop(io: Io, entry: StageEntry): Steps<void> {
    yield* quietly(retryOnce(() => io.unlink(entry.path)))
  }

  /**
   * Leaves the directory for a waiter, who is spared making it and will remove it. In case that waiter
   * never writes, we try again in a moment, or as we exit.
   */
  tidyLater(io: Io): void {
    if (lingering.has(this.path)) return
    lingering.add(this.path)
    const cancelExit = atExit(() => this.tidy(io.as(true)))
    const tidy = (): void => {
      lingering.delete(this.path)
      void runAsync(this.tidy(io.as(false))).then(cancelExit)
    }
    timers().setTimeout(tidy, LINGER_MS).unref()
  }

  protected *vet(io: Io, found: Stats): Steps<void> {
    if (!found.isDirectory()) {
      throw systemError('ENOTDIR', this.path, `is in the way of staging ${this.target}. Move it elsewhere.`)
    }
    yield* this.assertTrusted(io, found)
  }

  /** A sticky directory lets only a file's owner replace it. Staging must not open that to others. */
  *assertTrusted(io: Io, found: Stats): Steps<void> {
    if (found.uid === 0 || found.uid === euid()) return
    if (!isPlanted(found, yield* io.lstat(this.parent))) return
    if (found.uid === (yield* io.lstat(this.target))?.uid) return
    throw systemError('EACCES', this.path, `is in use by another user. ${SHARED_DIRECTORY_ADVICE}`)
  }
}

/** What a deleted file is called in a `removal` directory. */
export const REMOVED = 'file'

/** Afterwards the directory is gone, and its owner can no longer move the file. */
export function* clearRemoval(io: Io, removal: StageEntry): Steps<void> {
  if (!(yield* io.lstat(removal.path))?.isDirectory()) return
  if ((yield* tolerate(io.rmdir(removal.path), 'ENOTEMPTY', 'EEXIST')) !== undefined) return
  yield* io.unlink(inside(removal.path, REMOVED))
  yield* io.rmdir(removal.path)
}
