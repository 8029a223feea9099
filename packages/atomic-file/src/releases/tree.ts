// Whole trees. Paths are bytes here, since a build may give its files names that are not UTF-8.
import type { Stats } from 'node:fs'
import { fs, ioFor, platform, READ_PLAINLY, type Steps, tolerate } from '@x/core'
import { flushDirectory } from '../commit/directory.js'
import { withPath } from '../commit/errors.js'
import { together } from '../commit/together.js'

const SLASH = Buffer.from('/')

type Operation = 'open' | 'lstat' | 'readdir' | 'chmod' | 'unlink' | 'rmdir'

/** Always in the thread pool: a tree can be of any size. */
function* call<T>(operation: Operation, ...args: unknown[]): Steps<T> {
  return (yield process.getBuiltinModule('node:util').promisify(fs[operation])(...args)) as T
}

function* children(directory: Buffer): Steps<Buffer[]> {
  const names = yield* call<Buffer[]>('readdir', directory, 'buffer')
  return names.map((name) => Buffer.concat([directory, SLASH, name]))
}

interface Member {
  path: Buffer
  stats: Stats
}

/** Adds the files and directories at and under `path`. Anything else is synced with its directory. */
function* gather(path: Buffer, members: Member[]): Steps<void> {
  const stats = yield* call<Stats>('lstat', path)
  const isDirectory = stats.isDirectory()
  if (isDirectory) for (const child of yield* children(path)) yield* gather(child, members)
  if (isDirectory || stats.isFile()) members.push({ path, stats })
}

/** Where a directory cannot be flushed, a file can be only if it is open for writing. */
function* openToFlush({ path, stats }: Member): Steps<number> {
  if (platform().syncsDirectories) return yield* call<number>('open', path, READ_PLAINLY)
  if (stats.mode & 0o200) return yield* call<number>('open', path, 'r+')
  yield* call('chmod', path, stats.mode | 0o200)
  try {
    return yield* call<number>('open', path, 'r+')
  } finally {
    yield* call('chmod', path, stats.mode)
  }
}

function* syncMember(member: Member): Steps<void> {
  const [io, path, isDirectory] = [ioFor(false, false), member.path, member.stats.isDirectory()]
  if (isDirectory && !platform().syncsDirectories) return
  const fd = yield* openToFlush(member)
  try {
    yield* isDirectory ? flushDirectory(io, fd) : io.fsync(fd)
  } catch (error) {
    throw withPath(error, path.toString())
  } finally {
    yield* io.close(fd)
  }
}

/** Makes everything in a directory survive a power cut. Nothing is still under way when it fails. */
export function* syncTree(directory: string): Steps<void> {
  const members: Member[] = []
  yield* gather(Buffer.from(directory), members)
  yield* together(members.map(syncMember), false)
}

/** Deletes a tree, read-only parts too, and follows no symlink or mount. Others may be deleting it as well. */
export function* removeTree(path: string | Buffer): Steps<void> {
  yield* tolerate(remove(Buffer.from(path)), 'ENOENT')
}

function* remove(path: Buffer): Steps<void> {
  const stats = yield* call<Stats>('lstat', path)
  if (!stats.isDirectory()) return yield* call('unlink', path)
  // Tried first because a mount point answers EBUSY, and what is mounted there is not ours.
  if (yield* tolerate(removeEmpty(path), 'ENOTEMPTY', 'EEXIST')) return
  if ((stats.mode & 0o700) !== 0o700) yield* call('chmod', path, 0o700)
  for (const child of yield* children(path)) yield* removeTree(child)
  yield* removeEmpty(path)
}

function* removeEmpty(path: Buffer): Steps<true> {
  yield* call('rmdir', path)
  return true
}
