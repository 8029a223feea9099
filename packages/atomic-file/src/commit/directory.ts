import { drive, type Io, makeDirectories, paths, platform, type Steps, tolerate } from '@x/core'

/** What a file system that cannot sync a directory answers. */
const CANNOT_SYNC = ['EINVAL', 'ENOTSUP', 'ENOSYS', 'EBADF', 'EISDIR']

function* openToSync(io: Io, path: string): Steps<number | undefined> {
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

/** Runs `meanwhile` while the disk works on `flush`. A sync caller cannot, and flushes afterwards. */
export function* flushDuring(io: Io, flush: Steps<void>, meanwhile: Steps<void>): Steps<void> {
  const started = io.sync ? undefined : (async () => drive(flush))()
  started?.catch(() => {})
  try {
    yield* meanwhile
  } finally {
    if (started) yield started
    else yield* flush
  }
}

interface Synced {
  io: Io
  path: string
  syncsDirectory: boolean
}

/** The sync of one file's directory, which is opened before the file changes. `close` is always called. */
export class DirectorySync {
  readonly #file: Synced
  #fd: number | undefined

  constructor(file: Synced) {
    this.#file = file
  }

  *open(): Steps<void> {
    const { io, path, syncsDirectory } = this.#file
    if (syncsDirectory) this.#fd = yield* openToSync(io, paths.dirname(path))
  }

  syncDuring(meanwhile: Steps<void>): Steps<void> {
    const { io } = this.#file
    return this.#fd === undefined ? meanwhile : flushDuring(io, syncOpened(io, this.#fd), meanwhile)
  }

  *close(): Steps<void> {
    if (this.#fd !== undefined) yield* this.#file.io.close(this.#fd)
  }
}
