// File operations as steps, one for each system call. A sync caller blocks on all of them. An async caller makes
// the quick ones directly on a local disk, and sends everything else to the thread pool.
import type { BigIntStats, Stats, StatsFs } from 'node:fs'
import { adopt, codeOf, explain, named } from './errors.js'
import { fs, READ_PLAINLY } from './fs.js'
import { patiently } from './patiently.js'
import { platform } from './platform/index.js'
import { type Steps, tolerate } from './steps.js'

/** Up to this size, a read or write of the page cache is quicker than a trip through the thread pool. */
export const INLINE_BYTES = 64 * 1024

/** What a file system answers when we may not, or it cannot, change an owner or a mode. */
export const NOT_PERMITTED = ['EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS', 'ERR_ACCESS_DENIED']

/** NFS gives ESTALE for what another client has just removed, even while it is open here. */
const GONE = ['ENOENT', 'ESTALE']

interface Manner {
  /** The codes that are an answer and no failure. */
  no?: string[] | 'any'
  /** What the step then gives. With `false`, a success gives `true`. */
  otherwise?: false | readonly never[]
  /** The call's last argument. */
  options?: object
  /** It is made by path, and waits out another program that is in its way. */
  isPatient?: boolean
  /** It can take long even on a local disk. */
  isSlow?: boolean
}

export interface Caller {
  readonly sync: boolean
  readonly local: boolean
}

type Call<Result = unknown> = (...args: unknown[]) => Result

const calls = fs as unknown as Record<string, Call>

const { promisify } = process.getBuiltinModule('node:util')

function step<Args extends unknown[], Result = void>(name: string, manner: Manner = {}) {
  const { no, otherwise, options, isPatient, isSlow } = manner
  const nameSync = `${name}Sync`
  /** Made anew only if a test or a library has replaced Node's function. */
  let pooled: { call: Call; start: Call<Promise<unknown>> } | undefined
  return function* (this: Caller, ...args: Args): Steps<Result> {
    const all = options ? [...args, options] : args
    try {
      const isDirect = this.sync || (this.local && !isSlow)
      const call = calls[isDirect ? nameSync : name] as Call
      // Bound, so that `read` and `write` give their count alone.
      if (!isDirect && pooled?.call !== call) pooled = { call, start: promisify(call.bind(fs)) }
      const result = isDirect || !pooled ? call(...all) : yield pooled.start(...all)
      return (otherwise === false || result) as Result
    } catch (failure) {
      const error = adopt(named(failure))
      const isPassing = platform().isPassing(error)
      // A file that is still being deleted counts as gone.
      const code = isPassing && name === 'lstat' && codeOf(error) === 'EPERM' ? 'ENOENT' : codeOf(error)
      if (no === 'any' || no?.includes(code ?? '')) return otherwise as Result
      if (name === 'fsync' && code === 'ERR_ACCESS_DENIED')
        explain(error, 'Pass "fsync: false", with which a power cut can lose the latest writes.')
      if (!isPatient || !isPassing) throw error
      const again = step<Args, Result>(name, { ...manner, isPatient: false })
      return yield* patiently(this.sync, () => again.apply(this, args))
    }
  }
}

type Open = [path: string, flags: string | number, mode?: number]
type Transfer = [fd: number, bytes: Uint8Array, offset: number, length: number, position: number | null]
const REMOVAL: Manner = { no: ['ENOENT'], otherwise: false, isPatient: true }

const STEPS = {
  open: step<Open, number>('open', { isPatient: true }),
  /** For a caller to whom "in use" is an answer, and not something to wait out. */
  openOnce: step<Open, number>('open'),
  /** Never fails: the descriptor is gone either way, and data that matters was synced first. */
  close: step<[fd: number]>('close', { no: 'any' }),
  /** For a file with data that was not synced: a network disk reports a failed write here. */
  closeWritten: step<[fd: number]>('close'),
  readSome: step<Transfer, number>('read'),
  writeSome: step<Transfer, number>('write'),
  fsync: step<[fd: number]>('fsync', { isSlow: true }),
  fstat: step<[fd: number], Stats>('fstat'),
  /** `undefined` if nothing is there. */
  lstat: step<[path: string], Stats | undefined>('lstat', { no: GONE, options: { throwIfNoEntry: false } }),
  /** For `isSameFile`: inode numbers do not always fit a double. */
  fstatExact: step<[fd: number], BigIntStats>('fstat', { options: { bigint: true } }),
  lstatExact: step<[path: string], BigIntStats | undefined>('lstat', {
    no: GONE,
    options: { throwIfNoEntry: false, bigint: true },
  }),
  statfs: step<[path: string], StatsFs>('statfs'),
  followLinks: step<[path: string], string>('realpath'),
  readlink: step<[path: string], string>('readlink'),
  link: step<[existing: string, path: string]>('link'),
  symlink: step<[target: string, path: string, type?: 'dir' | 'junction']>('symlink'),
  /** Empty if the directory is gone. */
  readdir: step<[path: string], readonly string[]>('readdir', { no: GONE, otherwise: [], isPatient: true }),
  /** False if something is already there. */
  mkdir: step<[path: string, mode: number], boolean>('mkdir', { ...REMOVAL, no: ['EEXIST'] }),
  /** False if it was already gone. */
  rmdir: step<[path: string], boolean>('rmdir', REMOVAL),
  /** False if it was already gone. */
  unlink: step<[path: string], boolean>('unlink', REMOVAL),
  /** False if `from` is gone. A passing error is not waited out, as the caller must look at `to` again. */
  rename: step<[from: string, to: string], boolean>('rename', { ...REMOVAL, isPatient: false }),
  /** Times are in seconds. */
  lutimes: step<[path: string, accessed: number, modified: number]>('lutimes'),
  futimes: step<[fd: number, accessed: number, modified: number]>('futimes'),
  ftruncate: step<[fd: number, length: number]>('ftruncate'),
  chmod: step<[path: string, mode: number]>('chmod', { isPatient: true }),
  fchmod: step<[fd: number, mode: number]>('fchmod'),
  fchown: step<[fd: number, uid: number, gid: number]>('fchown'),
  lchown: step<[path: string, uid: number, gid: number]>('lchown'),
}

type SystemCalls = typeof STEPS

export interface Io extends Caller, SystemCalls {
  /** Reads until the buffer is full or the file ends, and gives the count. */
  read(fd: number, buffer: Uint8Array, position: number): Steps<number>
  /** Writes every byte, however short each write turns out. `'end'` is for a file that was opened to append. */
  write(fd: number, bytes: Uint8Array, position: number | 'end'): Steps<void>
  realpath(path: string): Steps<string>
}

const ALL: Io[] = []

/** The steps for one kind of caller on one kind of disk. `local` false also suits work that takes long anywhere. */
export function ioFor(sync: boolean, local: boolean): Io {
  const kind = (sync ? 2 : 0) + (local ? 1 : 0)
  ALL[kind] ??= { ...STEPS, read, write, realpath, sync, local }
  return ALL[kind]
}

function* read(this: Io, fd: number, buffer: Uint8Array, position: number): Steps<number> {
  const io = buffer.length > INLINE_BYTES ? ioFor(this.sync, false) : this
  let done = 0
  while (done < buffer.length) {
    const count = yield* io.readSome(fd, buffer, done, buffer.length - done, position + done)
    if (count === 0) break
    done += count
  }
  return done
}

function* write(this: Io, fd: number, bytes: Uint8Array, position: number | 'end'): Steps<void> {
  // The kernel holds back a writer that has dirtied many pages, even in small pieces.
  const isSlow = bytes.length > INLINE_BYTES || Number(position) > 16 * INLINE_BYTES
  const io = isSlow ? ioFor(this.sync, false) : this
  for (let done = 0; done < bytes.length; ) {
    const length = Math.min(bytes.length - done, 2 ** 30)
    const count = yield* io.writeSome(fd, bytes, done, length, position === 'end' ? null : position + done)
    if (count === 0) throw adopt(Object.assign(new Error('EIO: no byte was taken, write'), { code: 'EIO' }))
    done += count
  }
}

function* realpath(this: Io, path: string): Steps<string> {
  try {
    return this.sync || this.local
      ? fs.realpathSync.native(path)
      : ((yield fs.promises.realpath(path)) as string)
  } catch (error) {
    // Windows cannot name the files of a RAM disk or a WinFsp drive. Following each link still works.
    if (codeOf(error) === 'EISDIR' || codeOf(error) === 'UNKNOWN') return yield* this.followLinks(path)
    throw adopt(error)
  }
}

/** Keep a file open while you compare it, or its number may be given to another. */
export function isSameFile(found: BigIntStats | undefined, file: BigIntStats): boolean {
  return found?.ino === file.ino && (found.dev === file.dev || !platform().hasStableDevices)
}

/** The first `limit` bytes of one of our own small files, or `undefined` if it is gone. */
export function* readText(io: Io, path: string, limit: number): Steps<string | undefined> {
  const fd = yield* tolerate(io.open(path, READ_PLAINLY), ...GONE)
  if (fd === undefined) return undefined
  try {
    const buffer = Buffer.allocUnsafe(limit)
    const count = yield* tolerate(io.read(fd, buffer, 0), ...GONE)
    return count === undefined ? undefined : buffer.toString('utf8', 0, count)
  } finally {
    yield* io.close(fd)
  }
}

/** A small file of our own, which anyone may read. It must not exist. */
export function* createFile(io: Io, path: string, text = '', durable = false): Steps<void> {
  const fd = yield* io.open(path, 'wx', 0o644)
  try {
    yield* io.write(fd, Buffer.from(text), 0)
    if (durable) yield* io.fsync(fd)
  } finally {
    yield* io.close(fd)
  }
}

/** Unlinks a file of our own. Others wait for as long as a living owner's stays, so one fault does not stop it. */
export function* discard(io: Io, path: string): Steps<void> {
  for (let tries = 0; tries < 2; tries++) {
    try {
      return void (yield* io.unlink(path))
    } catch {}
  }
}
