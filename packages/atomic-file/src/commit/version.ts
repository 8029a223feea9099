import type { Stats } from 'node:fs'
import {
  clock,
  codeOf,
  INLINE_BYTES,
  ioFor,
  locate,
  type Place,
  platform,
  READ_PLAINLY,
  type Steps,
  sleep,
  wallClock,
} from '@x/core'
import type { CommitSettings } from '../options.js'
import { isSameContent } from './change.js'
import { refuseIrregular, Target } from './target.js'

/** A program that saves in place empties the file first. It is given this long to write. */
const SAVE_MS = 1000
const SAVE_POLL_MS = 10
/** The coarsest clock that a disk stamps files by, FAT's. Two saves within one tick get one time. */
const TICK_MS = 2000
const MOST_READS = 100

/** A file as a transaction read it. `close` is always called. */
export class Version {
  /** `undefined` for a missing file. */
  bytes: Buffer | undefined
  stats: Stats | undefined
  age = 0
  private fd: number | undefined

  constructor(private readonly target: Target) {}

  *read(): Steps<void> {
    const { target } = this
    const { io, path, settings } = target
    for (let tries = 1; ; tries++) {
      try {
        this.fd = yield* io.open(path, READ_PLAINLY)
        const stats = yield* io.fstat(this.fd)
        if (!stats.isFile()) refuseIrregular(stats, path)
        settings.checkSize?.(stats.size)
        // Not from Node's shared pool, where a caller could reach other data through `.buffer`.
        const bytes = Buffer.allocUnsafeSlow(stats.size)
        this.bytes = bytes.subarray(0, yield* io.read(this.fd, bytes, 0))
        this.stats = stats
        this.age = wallClock() - stats.mtimeMs
        break
      } catch (error) {
        yield* this.close()
        if (codeOf(error) === 'ENOENT') break
        // NFS drops a version that another client replaces, even while it is open here. The next one is read.
        if (codeOf(error) !== 'ESTALE' || tries >= MOST_READS) throw error
      }
    }
    target.prior = this.stats
    // A network disk does not replace an open file quietly.
    if (!io.local || !platform().replacesOpenFiles) yield* this.close()
  }

  /** Whether the file still holds these bytes. Notes its mode and owner, which may have changed. */
  *isCurrent(): Steps<boolean> {
    const { target, stats: then, bytes, fd } = this
    const now = yield* target.io.lstat(target.path)
    if (!then || !now || !bytes) return then === now
    if (!now.isFile() || now.size !== bytes.length) return false
    target.prior = now
    const isUntouched = now.ino === then.ino && now.mtimeMs === then.mtimeMs && now.ctimeMs === then.ctimeMs
    if (fd === undefined || !isUntouched) return isSameContent(yield* readWhole(target), bytes)
    if (this.age > TICK_MS) return true
    const again = Buffer.allocUnsafe(now.size)
    return (yield* target.io.read(fd, again, 0)) === now.size && again.equals(bytes)
  }

  *close(): Steps<void> {
    const { fd, stats } = this
    const { io } = this.target
    this.fd = undefined
    // If it has been replaced, this frees its blocks, which takes a while for a large file.
    if (fd !== undefined) yield* (stats && stats.size > INLINE_BYTES ? ioFor(io.sync, false) : io).close(fd)
  }
}

/** Differs once a file has been replaced, or written in a later tick of the disk's clock. A rename keeps it. */
export function stampOf(stats: Stats | undefined): string {
  return `${stats?.ino}-${stats?.mtimeMs}`
}

/** Reads the file, and waits while it looks like a save that has only just begun. */
export function* readSettled(target: Target): Steps<Version> {
  for (let until: number | undefined; ; ) {
    const version = new Version(target)
    yield* version.read()
    const { bytes, stats, age } = version
    if (!bytes || !stats || Math.abs(age) > SAVE_MS) return version
    // Where empty is a proper content, a file that was born so is taken as it is: we may have written it.
    const isBlank =
      target.settings.isBlank?.(bytes) ?? (bytes.length === 0 && stats.mtimeMs > stats.birthtimeMs)
    if (!isBlank) return version
    until ??= clock() + SAVE_MS
    if (clock() > until) return version
    yield* version.close()
    yield* sleep(SAVE_POLL_MS, target.io.sync)
  }
}

/** One whole version of the file at a real path; `undefined` if there is none. */
export function* readWhole({ io, path }: Pick<Place, 'io' | 'path'>): Steps<Buffer | undefined> {
  const version = new Version(new Target({ io, path }, {}))
  yield* version.read()
  yield* version.close()
  return version.bytes
}

/** As a transaction would read it, through any symlinks. Takes no lock and creates nothing. */
export function* readVersion(
  file: CommitSettings & { path: string },
  sync: boolean,
  isBlank: CommitSettings['isBlank'] = () => false,
): Steps<Buffer | undefined> {
  const version = yield* readSettled(new Target(yield* locate(file.path, sync), { ...file, isBlank }))
  yield* version.close()
  return version.bytes
}
