import type { Stats } from 'node:fs'
import { type Io, type Place, type Steps, sidecar, systemError } from '@x/core'
import type { CommitSettings } from '../options.js'
import { Stage } from './stage.js'

/** A file that is about to be replaced, at its real path. */
export class Target {
  readonly path: string
  readonly io: Io
  stage: Stage
  /** The version that is being replaced, as last seen. The next one keeps its mode and owner. */
  prior: Stats | undefined
  /** Where a copy of the file is kept, once option `backup` has asked for one. */
  readonly backupPath: string

  constructor(
    { path, io }: Pick<Place, 'path' | 'io'>,
    readonly settings: CommitSettings,
    /** The file that `prior` describes: for a backup, the original. */
    readonly original = path,
  ) {
    this.path = path
    this.io = io
    this.stage = new Stage(path)
    this.backupPath = sidecar(path, '', '.last-good')
  }

  /** Notes the prior version, and refuses what is not a regular file. */
  *examine(): Steps<void> {
    this.prior = yield* this.io.lstat(this.original)
    if (this.prior && !this.prior.isFile()) refuseIrregular(this.prior, this.original)
  }

  /** It goes before its file does: a backup without a file would look like a loss. */
  *removeBackup(): Steps<void> {
    if ((yield* this.io.lstat(this.backupPath))?.isFile()) yield* this.io.unlink(this.backupPath)
  }
}

export const syncsDirectory = ({ fsync }: CommitSettings): boolean => fsync !== false && fsync !== 'file'

export function refuseIrregular(stats: Stats, path: string): never {
  if (stats.isDirectory()) throw systemError('EISDIR', path, "is a directory. Give a file's path.")
  const special = stats.isFIFO() ? 'FIFO' : stats.isSocket() ? 'socket' : 'device'
  const kind = stats.isSymbolicLink() ? 'new symlink' : special
  throw systemError('EINVAL', path, `is a ${kind}, not a regular file. Use node:fs for it.`)
}
