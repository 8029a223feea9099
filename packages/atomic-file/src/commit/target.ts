import type { Stats } from 'node:fs'
import { INLINE_BYTES, type Io, type Place, type Steps, sidecar, systemError } from '@x/core'
import type { CommitSettings } from '../options.js'
import { createDirectory } from './directory.js'
import { Stage } from './stage.js'

/** A file that is about to be replaced, at its real path. */
export class Target implements Place {
  readonly path: string
  readonly io: Io
  hasDirectory: boolean
  readonly stage: Stage
  /** The version that is being replaced, as last seen. The next one keeps its mode and owner. */
  prior: Stats | undefined

  constructor(
    place: Place,
    readonly settings: CommitSettings,
    /** The file that `prior` describes: for a backup, the original. */
    readonly original = place.path,
  ) {
    this.path = place.path
    this.io = place.io
    this.hasDirectory = place.hasDirectory
    this.stage = new Stage(place.path)
  }

  get syncsFile(): boolean {
    return this.settings.fsync !== false
  }

  get syncsDirectory(): boolean {
    return this.syncsFile && this.settings.fsync !== 'file'
  }

  /** For dropping the prior version: freeing a large file's blocks takes a while. */
  get freeing(): Io {
    return (this.prior?.size ?? 0) > INLINE_BYTES ? this.io.slow : this.io
  }

  *createParents(): Steps<void> {
    if (this.hasDirectory) return
    if (this.settings.createParents === false) {
      // An earlier call in the queue, or anyone else, may have made it since.
      if (yield* this.io.lstat(this.stage.parent)) return
      throw systemError('ENOENT', this.path, 'is in a directory that does not exist. Create that first.')
    }
    yield* createDirectory(
      this.io,
      this.stage.parent,
      this.settings.directoryMode ?? 0o777,
      this.syncsDirectory,
    )
    this.hasDirectory = true
  }

  /** It goes before its file does: a backup without a file would look like a loss. */
  *removeBackup(): Steps<void> {
    if (this.settings.backup) yield* this.io.unlink(backupPathOf(this.path))
  }

  /** Notes the prior version, and refuses what is not a regular file. */
  *examine(): Steps<void> {
    this.prior = yield* this.io.lstat(this.original)
    if (this.prior) assertRegular(this.prior, this.original)
  }
}

/** Where option `backup` keeps a copy of the file at this real path. */
export function backupPathOf(path: string): string {
  return sidecar(path, '', '.last-good')
}

export function assertRegular(stats: Stats, path: string): void {
  if (stats.isDirectory()) throw systemError('EISDIR', path, "is a directory. Give a file's path.")
  if (stats.isFile()) return
  const kind = stats.isFIFO()
    ? 'FIFO'
    : stats.isSocket()
      ? 'socket'
      : stats.isSymbolicLink()
        ? 'new symlink'
        : 'device'
  throw systemError('EINVAL', path, `is a ${kind}, not a regular file. Use node:fs for it.`)
}
