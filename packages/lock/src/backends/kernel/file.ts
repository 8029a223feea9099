import type { BigIntStats } from 'node:fs'
import {
  adopt,
  codeOf,
  explain,
  fs,
  type Io,
  isSameFile,
  READ_PLAINLY,
  readText,
  type Steps,
  tolerate,
} from '@x/core'
import type { LockMode } from '../../backend.js'
import { LockError } from '../../errors.js'
import { LONGEST_RECORD } from '../../side/record.js'
import { refuseOtherKind, refuseReaders } from '../mixing.js'
import { HEAD_BYTES, RELEASED, type State } from './content.js'
import type { Kernel, OpenFile } from './kernel.js'

const { O_RDWR, O_APPEND } = fs.constants
/** What opening gives if the path has become something else since we looked. */
const REPLACED = ['ENOENT', 'ELOOP', 'EISDIR', 'ESTALE']
/** What Windows, and SMB, answer when another handle's lock is in the way: even of a read or a write. */
export const LOCKED = ['EBUSY', 'EACCES']
const READ_ONLY = ['EACCES', 'EPERM', 'EROFS']
const NO_LOCKS = ['ENOLCK', 'ENOSYS', 'ENOTSUP', 'EOPNOTSUPP', 'EINVAL']

/** A kernel lock's file, open. It is never unlinked: waiters would then lock two different files. */
export class KernelFile implements OpenFile {
  private constructor(
    readonly kernel: Kernel,
    readonly path: string,
    readonly fd: number,
    readonly identity: BigIntStats,
    /** Why the file is open for reading only, if it is. */
    readonly unwritable: unknown,
  ) {}

  /** Opens what `found` describes, or throws if it is no kernel lock. `undefined` if it has been replaced. */
  static *open(io: Io, path: string, found: BigIntStats, kernel: Kernel): Steps<KernelFile | undefined> {
    if (!(yield* couldBeOurs(io, path, found, kernel))) return void (yield* refuseOtherKind(io, path))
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
      if (isSameFile(opened, found) && opened.mode === found.mode)
        file = new KernelFile(kernel, path, fd, opened, unwritable)
      return file
    } finally {
      if (!file) yield* io.close(fd)
    }
  }

  /** Whether the kernel takes a request for an exclusive lock through this descriptor. */
  get mayExclude(): boolean {
    return !(this.unwritable && this.kernel.mustWrite)
  }

  /** The kernel's `tryLock`, with errors that name the file and say what to do. */
  tryLock(mode: LockMode): boolean {
    const { kernel, path } = this
    try {
      return kernel.tryLock(this, mode)
    } catch (cause) {
      const code = codeOf(cause) ?? ''
      if (LOCKED.includes(code)) return false
      // NFS turns flock(2) into a record lock.
      if (code === 'EBADF' && this.unwritable) throw this.unwritable
      if (!NO_LOCKS.includes(code)) throw adopt(Object.assign(cause as Error, { path }))
      const message = `The disk of ${path} gives no ${kernel.name} locks (${code}). Remove that file, and use lockfile() in every process.`
      throw new LockError('ELOCKBACKEND', path, message, { cause })
    }
  }

  /** The file's size, or `undefined` if the path no longer names it. */
  *sizeInPlace(io: Io): Steps<number | undefined> {
    const found = yield* tolerate(io.lstatExact(this.path), 'ENOTDIR', 'ESTALE')
    return found && isSameFile(found, this.identity) ? Number(found.size) : undefined
  }

  /** `undefined` if the file is empty. Throws if it is not this backend's. A known `size` saves a call. */
  *readState(io: Io, size = HEAD_BYTES): Steps<State | undefined> {
    const head = Buffer.allocUnsafe(Math.min(size, HEAD_BYTES))
    const count = yield* io.read(this.fd, head, 0)
    return this.kernel.content.stateOf(head.toString('latin1', 0, count), this.path)
  }

  writeState(io: Io, state: State): Steps<void> {
    return io.write(this.fd, this.kernel.content.headers[state], 0)
  }

  /**
   * Marks an empty file as this backend's. The mark is appended, so that of two backends that both found
   * it empty, the first stays first. A marked file has been seen to have no readers of the default backend.
   */
  *mark(io: Io): Steps<void> {
    yield* refuseReaders(io, this.path)
    const fd = yield* tolerate(io.open(this.path, READ_PLAINLY | O_RDWR | O_APPEND), ...REPLACED)
    if (fd === undefined) return
    try {
      const opened = yield* io.fstatExact(fd)
      if (isSameFile(opened, this.identity) && opened.size === 0n)
        yield* tolerate(io.write(fd, this.kernel.content.nameless(RELEASED), 'end'), ...LOCKED)
    } finally {
      yield* io.close(fd)
    }
  }
}

/** A read-only file is the default backend's unless it has our mark, and root could open it all the same. */
function* couldBeOurs(io: Io, path: string, found: BigIntStats, { content }: Kernel): Steps<boolean> {
  if (!found.isFile() || found.size > LONGEST_RECORD) return false
  return (found.mode & 0o222n) !== 0n || content.isMarked((yield* readText(io, path, HEAD_BYTES)) ?? '')
}
