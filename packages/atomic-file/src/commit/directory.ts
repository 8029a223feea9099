import { type Io, type Steps, tolerate } from '@x/lock/internal'

/** What a file system that cannot sync a directory answers. */
const CANNOT_SYNC = ['EINVAL', 'ENOTSUP', 'ENOSYS', 'EBADF', 'EISDIR']

/** Opens a directory for `syncOpened`. `undefined` on Windows, which has no such sync. */
export function* openToSync(io: Io, path: string): Steps<number | undefined> {
  return process.platform === 'win32' ? undefined : yield* io.open(path, 'r')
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
