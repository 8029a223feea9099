import type { BigIntStats, Stats, StatsFs } from 'node:fs'
import { adopt, codeOf, explain, named } from './errors.js'
import { fs, READ_PLAINLY } from './fs.js'
import { patiently } from './patiently.js'
import { platform } from './platform/index.js'
import { type Steps, tolerate } from './steps.js'
import { wallClock } from './time.js'

/** Up to this size, a read or write of the page cache is quicker than a trip through the thread pool. */
export const INLINE_BYTES = 64 * 1024

type Calls = Record<string, (...args: unknown[]) => unknown>

const calls = fs as unknown as Calls
/** A name that is built for every call would have to be hashed for every call. */
const syncNames: Record<string, string> = {}

function inPool(name: string, args: unknown[]): Promise<unknown> {
  return new Promise((resolve, reject) => {
    calls[name]?.(...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)))
  })
}

/** NFS gives ESTALE for what another client has just removed, even while it is open here. */
const GONE = ['ENOENT', 'ESTALE']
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

  /** Makes one call. If it fails with the code `answer` it gives false, and otherwise its result. */
  private *once<T>(name: string, args: unknown[], answer?: string): Steps<T> {
    try {
      syncNames[name] ??= `${name}Sync`
      return (this.direct ? calls[syncNames[name]]?.(...args) : yield inPool(name, args)) as T
    } catch (error) {
      if (answer && codeOf(error) === answer) return false as T
      throw adopt(named(error))
    }
  }

  /** Makes a call by path, and waits out another program that is in its way. */
  private call<T>(name: string, args: unknown[], answer?: string): Steps<T> {
    if (platform().replacesOpenFiles) return this.once(name, args, answer)
    return patiently(this.sync, () => this.once(name, args, answer))
  }

  /** False if the call fails with the code `answer`. */
  private *unless(answer: string, name: string, args: unknown[]): Steps<boolean> {
    return (yield* this.call(name, args, answer)) !== false
  }

  private *stat<T>(path: string, options: object): Steps<T | undefined> {
    try {
      return yield* this.once<T>('lstat', [path, options])
    } catch (error) {
      // A file that is still being deleted counts as gone.
      const code = codeOf(error) ?? ''
      if (GONE.includes(code) || (code === 'EPERM' && platform().isPassing(error))) return undefined
      throw error
    }
  }

  open(path: string, flags: string | number, mode?: number): Steps<number> {
    return this.call('open', [path, flags, mode])
  }

  /** For a caller to whom "in use" is an answer, and not something to wait out. */
  openOnce(path: string, flags: number, mode?: number): Steps<number> {
    return this.once('open', [path, flags, mode])
  }

  /** For a file with data that was not synced: a network disk reports a failed write here. */
  closeWritten(fd: number): Steps<void> {
    return this.once('close', [fd])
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
      const count = yield* io.once<number>('read', [fd, buffer, done, buffer.length - done, position + done])
      if (count === 0) break
      done += count
    }
    return done
  }

  /** Writes every byte, however short each write turns out. `'end'` is for a file that was opened to append. */
  *write(fd: number, bytes: Uint8Array, position: number | 'end'): Steps<void> {
    const io = bytes.length > INLINE_BYTES ? this.slow : this
    for (let done = 0; done < bytes.length; ) {
      const length = Math.min(bytes.length - done, 2 ** 30)
      const count = yield* io.once<number>('write', [
        fd,
        bytes,
        done,
        length,
        position === 'end' ? null : position + done,
      ])
      if (count === 0)
        throw adopt(Object.assign(new Error('EIO: the disk took no bytes, write'), { code: 'EIO' }))
      done += count
    }
  }

  /** The first `limit` bytes of one of our own small files, or `undefined` if it is gone. */
  *readText(path: string, limit: number): Steps<string | undefined> {
    const fd = yield* tolerate(this.open(path, READ_PLAINLY), ...GONE)
    if (fd === undefined) return undefined
    try {
      const buffer = Buffer.allocUnsafe(limit)
      const count = yield* tolerate(this.read(fd, buffer, 0), ...GONE)
      return count === undefined ? undefined : buffer.toString('utf8', 0, count)
    } finally {
      yield* this.close(fd)
    }
  }

  *fsync(fd: number): Steps<void> {
    try {
      yield* this.slow.once('fsync', [fd])
    } catch (error) {
      if (codeOf(error) !== 'ERR_ACCESS_DENIED') throw error
      throw explain(error, 'Pass "fsync: false", with which a power cut can lose the latest writes.')
    }
  }

  fstat(fd: number): Steps<Stats> {
    return this.once('fstat', [fd])
  }

  /** `undefined` if nothing is there. */
  lstat(path: string): Steps<Stats | undefined> {
    return this.stat(path, IF_PRESENT)
  }

  /** For `sameFile`: inode numbers do not always fit a double. */
  fstatExact(fd: number): Steps<BigIntStats> {
    return this.once('fstat', [fd, EXACT])
  }

  lstatExact(path: string): Steps<BigIntStats | undefined> {
    return this.stat(path, EXACT)
  }

  /** Whether `path` names that file. Keep the file open, or its number may be given to another. */
  *sameFile(path: string, file: BigIntStats): Steps<boolean> {
    const found = yield* this.lstatExact(path)
    return found?.ino === file.ino && (found.dev === file.dev || !platform().hasStableDevices)
  }

  statfs(path: string): Steps<StatsFs> {
    return this.once('statfs', [path])
  }

  *realpath(path: string): Steps<string> {
    try {
      return this.direct ? fs.realpathSync.native(path) : ((yield fs.promises.realpath(path)) as string)
    } catch (error) {
      // Windows cannot name a RAM disk's or an encrypted volume's files. Following each link still works.
      if (codeOf(error) === 'EISDIR') return yield* this.once('realpath', [path])
      throw adopt(error)
    }
  }

  readlink(path: string): Steps<string> {
    return this.once('readlink', [path])
  }

  link(existing: string, path: string): Steps<void> {
    return this.once('link', [existing, path])
  }

  symlink(target: string, path: string, type?: 'dir' | 'junction'): Steps<void> {
    return this.once('symlink', [target, path, type])
  }

  /** Empty if the directory is gone. */
  *readdir(path: string): Steps<string[]> {
    return (yield* tolerate(this.call<string[]>('readdir', [path]), ...GONE)) ?? []
  }

  /** False if something is already there. */
  mkdir(path: string, mode: number): Steps<boolean> {
    return this.unless('EEXIST', 'mkdir', [path, mode])
  }

  /** False if it was already gone. */
  rmdir(path: string): Steps<boolean> {
    return this.unless('ENOENT', 'rmdir', [path])
  }

  /** False if it was already gone. */
  unlink(path: string): Steps<boolean> {
    return this.unless('ENOENT', 'unlink', [path])
  }

  /**
   * False if `from`, or the directory of `to`, is gone. A passing error is not waited out: `to` may
   * change meanwhile, so the caller must look at it again.
   */
  *rename(from: string, to: string): Steps<boolean> {
    return (yield* this.once('rename', [from, to], 'ENOENT')) !== false
  }

  /** Sets the times of `path` by this machine's clock. */
  touch(path: string): Steps<void> {
    const now = wallClock() / 1000
    return this.once('lutimes', [path, now, now])
  }

  /** Both times are in seconds. */
  futimes(fd: number, modified: number, accessed = modified): Steps<void> {
    return this.once('futimes', [fd, accessed, modified])
  }

  ftruncate(fd: number, length: number): Steps<void> {
    return this.once('ftruncate', [fd, length])
  }

  chmod(path: string, mode: number): Steps<void> {
    return this.call('chmod', [path, mode])
  }

  fchmod(fd: number, mode: number): Steps<void> {
    return this.once('fchmod', [fd, mode])
  }

  fchown(fd: number, uid: number, gid: number): Steps<void> {
    return this.once('fchown', [fd, uid, gid])
  }

  lchown(path: string, uid: number, gid: number): Steps<void> {
    return this.once('lchown', [path, uid, gid])
  }
}

const POOLED: Io = new Io(false, false)

/** What a file system answers when we may not, or it cannot, change an owner or a mode. */
export const NOT_PERMITTED = ['EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS', 'ERR_ACCESS_DENIED']
