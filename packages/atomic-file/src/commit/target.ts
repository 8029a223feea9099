import type { Stats } from 'node:fs'
import {
  INLINE_BYTES,
  type Io,
  locate,
  type Place,
  READ_PLAINLY,
  type Steps,
  systemError,
  tolerate,
} from '@x/core'
import type { CommitSettings } from '../options.js'
import { locateInOrder } from '../order.js'
import { createDirectory } from './directory.js'
import { Stage } from './stage.js'

/** A file that is about to be replaced, at its real path. */
export class Target implements Place {
  readonly path: string
  readonly io: Io
  hasDirectory: boolean
  readonly stage: Stage
  /** The version that is being replaced, as last seen. */
  prior: Stats | undefined

  constructor(
    place: Place,
    readonly settings: CommitSettings,
  ) {
    this.path = place.path
    this.io = place.io
    this.hasDirectory = place.hasDirectory
    this.stage = new Stage(place.path)
  }

  static *at(path: string, settings: CommitSettings, sync: boolean): Steps<Target> {
    if (/\/\.{0,2}$/.test(path)) throw systemError('EISDIR', path, "names a directory. Give a file's path.")
    return new Target(yield* locateInOrder(path, sync), settings)
  }

  get durable(): boolean {
    return this.settings.fsync !== false
  }

  /** For dropping the prior version: freeing a large file's blocks takes a while. */
  get freeing(): Io {
    return (this.prior?.size ?? 0) > INLINE_BYTES ? this.io.slow : this.io
  }

  /** Creates missing parents. */
  *createParents(): Steps<void> {
    if (this.hasDirectory) return
    if (this.settings.createParents === false) {
      // An earlier call in the queue, or anyone else, may have made it since.
      if (yield* this.io.lstat(this.stage.parent)) return
      throw systemError('ENOENT', this.path, 'is in a directory that does not exist. Create that first.')
    }
    yield* createDirectory(this.io, this.stage.parent, this.settings.directoryMode ?? 0o777, this.durable)
    this.hasDirectory = true
  }

  /** Notes the prior version, and refuses what is not a regular file. */
  *examine(): Steps<void> {
    this.prior = yield* this.io.lstat(this.path)
    if (this.prior) assertRegular(this.prior, this.path)
  }

  /** For content that was slow to come: the file's mode or owner may have been changed meanwhile. */
  *reexamine(): Steps<void> {
    const { prior } = this
    yield* this.examine()
    this.prior ??= prior
  }
}

function assertRegular(stats: Stats, path: string): void {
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

export interface OpenVersion {
  fd: number
  stats: Stats
  bytes: Buffer
}

/** Reads one whole version of a file, and leaves it open. `undefined` if there is none. */
export function* openVersion(
  { io, path }: Place,
  checkSize: CommitSettings['checkSize'],
): Steps<OpenVersion | undefined> {
  const fd = yield* tolerate(io.open(path, READ_PLAINLY), 'ENOENT')
  if (fd === undefined) return undefined
  try {
    const stats = yield* io.fstat(fd)
    assertRegular(stats, path)
    checkSize?.(stats.size, path)
    // Not from Node's shared pool, where a caller could reach other data through `.buffer`.
    const bytes = Buffer.allocUnsafeSlow(stats.size)
    return { fd, stats, bytes: bytes.subarray(0, yield* io.read(fd, bytes, 0)) }
  } catch (error) {
    yield* io.close(fd)
    throw error
  }
}

/** Reads one whole version of the file at an absolute path. Takes no lock and creates nothing. */
export function* readVersion(
  path: string,
  sync: boolean,
  checkSize?: CommitSettings['checkSize'],
): Steps<Buffer | undefined> {
  const place = yield* locate(path, sync)
  const version = yield* openVersion(place, checkSize)
  if (version) yield* place.io.close(version.fd)
  return version?.bytes
}
