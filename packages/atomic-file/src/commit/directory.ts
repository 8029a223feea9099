import { type Io, makeDirectories, paths, platform, type Steps, tolerate } from '@x/core'

/** What a file system that cannot sync a directory answers. */
const CANNOT_SYNC = ['EINVAL', 'ENOTSUP', 'ENOSYS', 'EBADF', 'EISDIR']

/** Opens a directory for `syncOpened`. `undefined` on Windows, which has no such sync. */
export function* openToSync(io: Io, path: string): Steps<number | undefined> {
  return platform().syncsDirectories ? yield* io.open(path, 'r') : undefined
}

export function* syncOpened(io: Io, fd: number | undefined): Steps<void> {
  if (fd !== undefined) yield* tolerate(io.fsync(fd), ...CANNOT_SYNC)
}

/** Makes the directory's entries, as they are now, survive a power cut. */
export function* syncDirectory(io: Io, path: string): Steps<void> {
  const fd = yield* openToSync(io, path)
  try {
    yield* syncOpened(io, fd)
  } finally {
    if (fd !== undefined) yield* io.close(fd)
  }
}

/** Creates a directory and its missing parents, durably: a file is no safer than the way that leads to it. */
export function* createDirectory(io: Io, path: string, mode: number, durable: boolean): Steps<void> {
  const made = yield* makeDirectories(io, path, mode)
  if (durable) for (const directory of made) yield* syncDirectory(io, paths.dirname(directory))
}
