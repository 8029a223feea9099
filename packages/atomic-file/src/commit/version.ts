import type { Stats } from 'node:fs'
import {
  clock,
  codeOf,
  type Place as FullPlace,
  locate,
  platform,
  READ_PLAINLY,
  type Steps,
  sleep,
  tolerate,
  wallClock,
} from '@x/core'
import type { CommitSettings } from '../options.js'
import { assertRegular, type Target } from './target.js'

/** A program that saves in place empties the file first. It is given this long to write. */
const SAVE_MS = 1000
const SAVE_POLL_MS = 10
/** The coarsest clock that a disk stamps files by, FAT's. Two saves within one tick get one time. */
const TICK_MS = 2000
const MOST_READS = 100

type Place = Pick<FullPlace, 'io' | 'path'>

interface Opened {
  fd: number
  stats: Stats
  bytes: Buffer
}

/** A file as a transaction read it. `close` is always called. */
export class Version {
  /** `undefined` for a missing file. */
  readonly bytes: Buffer | undefined
  readonly #target: Target
  readonly #stats: Stats | undefined
  readonly #age: number
  /** Held open, a replaced file's blocks are freed after the lock is, and not under it. */
  #fd: number | undefined

  private constructor(target: Target, opened: Opened | undefined) {
    this.bytes = opened?.bytes
    this.#target = target
    this.#stats = opened?.stats
    this.#age = opened ? wallClock() - opened.stats.mtimeMs : 0
    this.#fd = opened?.fd
  }

  static *read(target: Target): Steps<Version> {
    const opened = yield* open(target, target.settings.checkSize)
    const version = new Version(target, opened)
    target.prior = opened?.stats
    // A network disk does not replace an open file quietly.
    if (!target.io.local || !platform().replacesOpenFiles) yield* version.close()
    return version
  }

  /** As `read`, but waits while the file looks like a save that has only just begun. */
  static *settled(target: Target): Steps<Version> {
    for (const until = clock() + SAVE_MS; ; ) {
      const version = yield* Version.read(target)
      if (!version.#mayBeSaving() || clock() > until) return version
      yield* version.close()
      yield* sleep(SAVE_POLL_MS, target.io.sync)
    }
  }

  get stamp(): string {
    return stampOf(this.#stats)
  }

  /** Whether the file still holds these bytes. Notes its mode and owner, which may have changed. */
  *isCurrent(): Steps<boolean> {
    const { io, path } = this.#target
    const [then, now] = [this.#stats, yield* io.lstat(path)]
    if (!then || !now || !this.bytes) return then === now
    if (!now.isFile() || now.size !== this.bytes.length) return false
    this.#target.prior = now
    if (this.#fd === undefined || stampOf(now) !== this.stamp || then.ctimeMs !== now.ctimeMs) {
      return (yield* readWhole(this.#target))?.equals(this.bytes) ?? false
    }
    if (this.#age > TICK_MS) return true
    const again = Buffer.allocUnsafe(now.size)
    return (yield* io.read(this.#fd, again, 0)) === now.size && again.equals(this.bytes)
  }

  /** Whether nobody has written or replaced the file between this reading and the other. */
  isSameAs(other: Version): boolean {
    return this.stamp === other.stamp && isSameContent(this.bytes, other.bytes)
  }

  *close(): Steps<void> {
    const fd = this.#fd
    this.#fd = undefined
    if (fd !== undefined) yield* this.#target.freeing.close(fd)
  }

  /** Where empty is a proper content, a file that was born so is taken as it is: we may have written it. */
  #mayBeSaving(): boolean {
    const { isBlank } = this.#target.settings
    if (!this.#stats || !this.bytes || Math.abs(this.#age) > SAVE_MS) return false
    return isBlank
      ? isBlank(this.bytes)
      : this.bytes.length === 0 && this.#stats.mtimeMs > this.#stats.birthtimeMs
  }
}

/** Differs once a file has been replaced, or written in a later tick of the disk's clock. A rename keeps it. */
export function stampOf(stats: Stats | undefined): string {
  return `${stats?.ino}-${stats?.mtimeMs}`
}

export function isSameContent(a: Buffer | undefined, b: Uint8Array | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && a.equals(b))
}

/** NFS drops a version that another client replaces, even while it is open here. The next one is then read. */
function* open(place: Place, checkSize?: CommitSettings['checkSize']): Steps<Opened | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      return yield* openOnce(place, checkSize)
    } catch (error) {
      if (codeOf(error) !== 'ESTALE' || tries >= MOST_READS) throw error
    }
  }
}

function* openOnce({ io, path }: Place, checkSize?: CommitSettings['checkSize']): Steps<Opened | undefined> {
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

/** One whole version of the file at a real path; `undefined` if there is none. */
export function* readWhole(place: Place, checkSize?: CommitSettings['checkSize']): Steps<Buffer | undefined> {
  const opened = yield* open(place, checkSize)
  if (opened) yield* place.io.close(opened.fd)
  return opened?.bytes
}

/** As `readWhole`, through any symlinks. Takes no lock and creates nothing. */
export function* readVersion(
  path: string,
  sync: boolean,
  checkSize?: CommitSettings['checkSize'],
): Steps<Buffer | undefined> {
  return yield* readWhole(yield* locate(path, sync), checkSize)
}
