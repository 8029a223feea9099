import type { BigIntStats, Stats, StatsFs } from 'node:fs'
import { adopt, codeOf } from './errors.js'
import { fs } from './fs.js'
import { platform } from './platform/index.js'
import { type Steps, tolerate } from './steps.js'

/** Up to this size, a read or write of the page cache is quicker than a trip through the thread pool. */
export const INLINE_BYTES = 64 * 1024

type Calls = Record<string, (...args: unknown[]) => unknown>

const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants
/** Opens for reading without following a link, or hanging on a FIFO, that someone has put at the path. */
export const READ_PLAINLY = O_RDONLY | O_NOFOLLOW | O_NONBLOCK

const calls = fs as unknown as Calls
/** A name that is built for every call would have to be hashed for every call. */
const syncNames: Record<string, string> = {}

function inPool(name: string, args: unknown[]): Promise<unknown> {
  return new Promise((resolve, reject) => {
    calls[name]?.(...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)))
  })
}

/** A file that is still being deleted counts as gone. */
const isMissing = (error: unknown): boolean =>
  codeOf(error) === 'ENOENT' || (codeOf(error) === 'EPERM' && platform().isPassing(error))

const IF_PRESENT = { throwIfNoEntry: false }
const EXACT = { throwIfNoEntry: false, bigint: true }

/**
 * File operations as steps. A sync caller blocks on all of them. An async caller makes the quick ones
 * directly on a local disk, and sends everything else to the thread pool.
 */
export class Io {
  private readonly direct: boolean

  constructor(
    readonly sync: boolean,
    readonly local: boolean,
  ) {
    this.direct = sync || local
  }

  /** The same disk, for a caller that may differ. */
  as(sync: boolean): Io {
    return sync === this.sync ? this : new Io(sync, this.local)
  }

  /** For operations that may take long even on a local disk. */
  get slow(): Io {
    return this.sync || !this.local ? this : POOLED
  }

  /** An error for which `isAbsent` holds is an answer, and gives `undefined`. */
  private *call<T>(name: string, args: unknown[], isAbsent?: (error: unknown) => boolean): Steps<T> {
    try {
      if (!this.direct) return (yield inPool(name, args)) as T
      syncNames[name] ??= `${name}Sync`
      return calls[syncNames[name]]?.(...args) as T
    } catch (error) {
      if (isAbsent?.(error)) return undefined as T
      throw adopt(error)
    }
  }

  open(path: string, flags: string | number, mode?: number): Steps<number> {
    return this.call('open', [path, flags, mode])
  }

  /** For a file with data that was not synced: a network disk reports a failed write here. */
  closeWritten(fd: number): Steps<void> {
    return this.call('close', [fd])
  }

  /** Never fails: the descriptor is gone either way, and data that matters was synced first. */
  *close(fd: number): Steps<void> {
    try {
      yield* this.closeWritten(fd)
    } catch {}
  }

  /** Reads until the buffer is full or the file ends, and gives the count. */
  *read(fd: number, buffer: Uint8Array, position: number): Steps<number> {
    const io = buffer.length > INLINE_BYTES ? this.slow : this
    let done = 0
    while (done < buffer.length) {
      const count = yield* io.call<number>('read', [fd, buffer, done, buffer.length - done, position + done])
      if (count === 0) break
      done += count
    }
    return done
  }

  /** Writes every byte, however short each write turns out. */
  *write(fd: number, bytes: Uint8Array, position: number): Steps<void> {
    const io = bytes.length > INLINE_BYTES ? this.slow : this
    for (let done = 0; done < bytes.length; ) {
      const length = Math.min(bytes.length - done, 2 ** 30)
      const count = yield* io.call<number>('write', [fd, bytes, done, length, position + done])
      if (count === 0)
        throw adopt(Object.assign(new Error('EIO: the disk took no bytes, write'), { code: 'EIO' }))
      done += count
    }
  }

  /** The first `limit` bytes of one of our own small files, or `undefined` if it is gone. */
  *readText(path: string, limit: number): Steps<string | undefined> {
    const fd = yield* tolerate(this.open(path, READ_PLAINLY), 'ENOENT')
    if (fd === undefined) return undefined
    try {
      const buffer = Buffer.allocUnsafe(limit)
      return buffer.toString('utf8', 0, yield* this.read(fd, buffer, 0))
    } finally {
      yield* this.close(fd)
    }
  }

  fsync(fd: number): Steps<void> {
    return this.slow.call('fsync', [fd])
  }

  fstat(fd: number): Steps<Stats> {
    return this.call('fstat', [fd])
  }

  /** `undefined` if nothing is there. */
  lstat(path: string): Steps<Stats | undefined> {
    return this.call('lstat', [path, IF_PRESENT], isMissing)
  }

  /** For `sameFile`: inode numbers do not always fit a double. */
  fstatExact(fd: number): Steps<BigIntStats> {
    return this.call('fstat', [fd, EXACT])
  }

  lstatExact(path: string): Steps<BigIntStats | undefined> {
    return this.call('lstat', [path, EXACT], isMissing)
  }

  /** Whether `path` names that file. Keep the file open, or its number may be given to another. */
  *sameFile(path: string, file: BigIntStats): Steps<boolean> {
    const found = yield* this.lstatExact(path)
    return found?.ino === file.ino && found.dev === file.dev
  }

  statfs(path: string): Steps<StatsFs> {
    return this.call('statfs', [path])
  }

  *realpath(path: string): Steps<string> {
    try {
      return this.direct ? fs.realpathSync.native(path) : ((yield fs.promises.realpath(path)) as string)
    } catch (error) {
      throw adopt(error)
    }
  }

  readlink(path: string): Steps<string> {
    return this.call('readlink', [path])
  }

  link(existing: string, path: string): Steps<void> {
    return this.call('link', [existing, path])
  }

  symlink(target: string, path: string, type?: 'dir' | 'junction'): Steps<void> {
    return this.call('symlink', [target, path, type])
  }

  /** Empty if the directory is gone. */
  *readdir(path: string): Steps<string[]> {
    return (yield* tolerate(this.call<string[]>('readdir', [path]), 'ENOENT')) ?? []
  }

  /** False if something is already there. */
  mkdir(path: string, mode: number): Steps<boolean> {
    return this.unless('EEXIST', this.call('mkdir', [path, mode]))
  }

  /** False if it was already gone. */
  rmdir(path: string): Steps<boolean> {
    return this.unless('ENOENT', this.call('rmdir', [path]))
  }

  /** False if it was already gone. */
  unlink(path: string): Steps<boolean> {
    return this.unless('ENOENT', this.call('unlink', [path]))
  }

  /** False if `from`, or the directory of `to`, is gone. */
  rename(from: string, to: string): Steps<boolean> {
    return this.unless('ENOENT', this.call('rename', [from, to]))
  }

  /** Sets the times of `path` by this machine's clock. */
  touch(path: string): Steps<void> {
    const now = Date.now() / 1000
    return this.call('lutimes', [path, now, now])
  }

  futimes(fd: number, seconds: number): Steps<void> {
    return this.call('futimes', [fd, seconds, seconds])
  }

  ftruncate(fd: number, length: number): Steps<void> {
    return this.call('ftruncate', [fd, length])
  }

  chmod(path: string, mode: number): Steps<void> {
    return this.call('chmod', [path, mode])
  }

  fchmod(fd: number, mode: number): Steps<void> {
    return this.call('fchmod', [fd, mode])
  }

  fchown(fd: number, uid: number, gid: number): Steps<void> {
    return this.call('fchown', [fd, uid, gid])
  }

  lchown(path: string, uid: number, gid: number): Steps<void> {
    return this.call('lchown', [path, uid, gid])
  }

  private *unless(code: string, steps: Steps<unknown>): Steps<boolean> {
    try {
      yield* steps
      return true
    } catch (error) {
      if (codeOf(error) === code) return false
      throw error
    }
  }
}

const POOLED: Io = new Io(false, false)

/** What a file system answers when we may not, or it cannot, change an owner or a mode. */
export const NOT_PERMITTED = ['EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS']
