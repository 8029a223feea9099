import type { BigIntStats } from 'node:fs'
import { codeOf, explain, fs, type Io, platform, READ_PLAINLY, readText, type Steps, tolerate } from '@x/core'
import { LONGEST_RECORD } from '../../side/record.js'
import { refuseOtherKind, refuseReaders } from '../mixing.js'
import { type Content, HEAD_BYTES } from './content.js'

const { O_RDWR, O_APPEND } = fs.constants
/** What opening gives if the path has become something else since we looked. */
const REPLACED = ['ENOENT', 'ELOOP', 'EISDIR', 'ESTALE']
/** What Windows, and SMB, answer when another handle's lock is in the way: even of a read or a write. */
export const LOCKED = ['EBUSY', 'EACCES']
const READ_ONLY = ['EACCES', 'EPERM', 'EROFS']

/** A kernel lock's file, open. It is never unlinked: waiters would then lock two different files. */
export class KernelFile {
  private readonly head = Buffer.allocUnsafe(HEAD_BYTES)

  private constructor(
    readonly path: string,
    readonly fd: number,
    readonly identity: BigIntStats,
    /** Why the file is open for reading only, if it is. */
    readonly unwritable: unknown,
  ) {}

  /** Opens what `found` describes, or throws if it is no kernel lock. `undefined` if it has been replaced. */
  static *open(io: Io, path: string, found: BigIntStats, content: Content): Steps<KernelFile | undefined> {
    if (!(yield* couldBeOurs(io, path, found, content))) return void (yield* refuseOtherKind(io, path))
    let fd: number | undefined
    let unwritable: unknown
    try {
      fd = yield* tolerate(io.open(path, READ_PLAINLY | O_RDWR), ...REPLACED)
    } catch (error) {
      if (!READ_ONLY.includes(codeOf(error) ?? '')) throw error
      unwritable = explain(error, 'Make the lock file writable for everyone who takes the lock.')
      fd = yield* tolerate(io.open(path, READ_PLAINLY), ...REPLACED)
    }
    if (fd === undefined) return undefined
    let file: KernelFile | undefined
    try {
      const opened = yield* io.fstatExact(fd)
      if (isSame(opened, found) && opened.mode === found.mode)
        file = new KernelFile(path, fd, opened, unwritable)
      return file
    } finally {
      if (!file) yield* io.close(fd)
    }
  }

  is(other: BigIntStats): boolean {
    return isSame(other, this.identity)
  }

  /** The file's size, or `undefined` if the path no longer names it. */
  *sizeInPlace(io: Io): Steps<number | undefined> {
    const found = yield* tolerate(io.lstatExact(this.path), 'ENOTDIR', 'ESTALE')
    return found && this.is(found) ? Number(found.size) : undefined
  }

  /** The first bytes of a file that is known to have `size`. */
  *readHead(io: Io, size: number): Steps<string> {
    const buffer = size < HEAD_BYTES ? this.head.subarray(0, size) : this.head
    return buffer.toString('latin1', 0, yield* io.read(this.fd, buffer, 0))
  }

  /**
   * Marks an empty file as this backend's. The mark is appended, so that of two backends that both found
   * it empty, the first stays first. A marked file has been seen to have no readers of the default backend.
   */
  *mark(io: Io, content: Content): Steps<void> {
    yield* refuseReaders(io, this.path)
    const fd = yield* tolerate(io.open(this.path, READ_PLAINLY | O_RDWR | O_APPEND), ...REPLACED)
    if (fd === undefined) return
    try {
      const opened = yield* io.fstatExact(fd)
      if (this.is(opened) && opened.size === 0n) {
        yield* tolerate(append(io, fd, content.mark), ...LOCKED)
      }
    } finally {
      yield* io.close(fd)
    }
  }
}

/** A read-only file is the default backend's unless it has our mark, and root could open it all the same. */
function* couldBeOurs(io: Io, path: string, found: BigIntStats, content: Content): Steps<boolean> {
  if (!found.isFile() || found.size > LONGEST_RECORD) return false
  return (found.mode & 0o222n) !== 0n || content.isMarked((yield* readText(io, path, HEAD_BYTES)) ?? '')
}

/** Without a position: some systems let one override O_APPEND. */
function* append(io: Io, fd: number, bytes: Buffer): Steps<void> {
  if (io.sync || io.local) return fs.appendFileSync(fd, bytes)
  yield new Promise<void>((resolve, reject) =>
    fs.appendFile(fd, bytes, (error) => (error ? reject(error) : resolve())),
  )
}

function isSame(a: BigIntStats, b: BigIntStats): boolean {
  return a.ino === b.ino && (a.dev === b.dev || !platform().hasStableDevices)
}
