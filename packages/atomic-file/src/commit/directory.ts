import {
  codeOf,
  type Io,
  makeDirectories,
  paths,
  platform,
  quietly,
  runAsync,
  type Steps,
  shared,
} from '@x/core'
import type { Target } from './target.js'

/** What a file system that cannot flush a directory answers. */
const CANNOT_FLUSH = ['EINVAL', 'ENOTSUP', 'ENOSYS', 'EBADF', 'EISDIR']

interface Flush {
  hasBegun: boolean
  done?: Promise<void>
}

/** The latest flush of each directory that has one under way. */
const flushes = new Map<string, Flush>()

/** The directories that this thread has made for files, and in which it has yet to write one. */
export const unused = shared('directories', new Set<string>())

/** With `queued`, it waits for the flush before it. */
export function* flushDirectory(
  io: Io,
  fd: number,
  queued?: [string, Flush, Flush | undefined],
): Steps<void> {
  const [path = '', mine, earlier] = queued ?? []
  try {
    if (earlier) yield Promise.allSettled([earlier.done])
    if (mine) mine.hasBegun = true
    yield* io.fsync(fd)
  } catch (error) {
    if (!CANNOT_FLUSH.includes(codeOf(error) ?? '')) throw error
  } finally {
    if (mine && flushes.get(path) === mine) flushes.delete(path)
  }
}

/** Only for an async caller, who keeps `fd` open until the end. A flush that has yet to begin serves all who ask. */
export function startFlush({ io, stage }: Target, fd: number | undefined): Promise<void> | undefined {
  if (fd === undefined || io.sync) return undefined
  const path = stage.parent
  const earlier = flushes.get(path)
  const mine: Flush = earlier?.done && !earlier.hasBegun ? earlier : { hasBegun: false }
  flushes.set(path, mine)
  mine.done ??= runAsync(flushDirectory(io, fd, [path, mine, earlier]))
  // Its callers come for the result a few steps later.
  mine.done.catch(() => {})
  return mine.done
}

/** Makes the directory's entries, as they are now, survive a power cut. */
export function* syncDirectory(io: Io, path: string): Steps<void> {
  if (!platform().syncsDirectories) return
  const fd = yield* io.open(path, 'r')
  try {
    yield* flushDirectory(io, fd)
  } finally {
    yield* io.close(fd)
  }
}

/** Creates a directory and its missing parents, durably: a file is no safer than the way that leads to it. */
export function* createDirectory(
  io: Io,
  path: string,
  mode: number,
  durable: boolean,
  made?: Set<string>,
): Steps<void> {
  const all = yield* makeDirectories(io, path, mode)
  for (const directory of all) made?.add(directory)
  if (durable) for (const directory of all) yield* syncDirectory(io, paths.dirname(directory))
}

/** After a call on a file: takes away the directories that were made for it, unless it is there. */
export function* removeUnused(io: Io, file: string): Steps<void> {
  const isThere = yield* quietly(io.lstat(file))
  for (let path = paths.dirname(file); unused.has(path); path = paths.dirname(path)) {
    if (!isThere && (yield* quietly(io.rmdir(path))) === undefined) return
    unused.delete(path)
  }
}
