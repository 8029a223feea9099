import { type Io, NOT_PERMITTED, parseObject, paths, type Steps, tolerate } from '@x/core'
import { overtakenError } from '../commit/outcome.js'
import { Stage, type StageEntry } from '../commit/stage.js'
import type { Target } from '../commit/target.js'

export const MOST_FILES = 250
const LONGEST_POINTER = 1024 * 1024
const VERSION = 1

/** What one file's stage knows of a transaction over several. */
export interface Pointer {
  /** The stages of all its files. The first is its home, which has the record. */
  stages: [Stage, ...Stage[]]
  /** Which of them this one is. Names cannot tell: a disk may ignore their case. */
  self: number
  /** The inode of the directory that holds the home, to tell it from another at the same relative path. */
  homeInode: string
}

/**
 * Puts a pointer in the target's stage. Its paths are relative, so that they hold wherever the tree is
 * mounted. It gets its name only once it is whole: a sweeper must be able to tell which transaction to stop.
 */
export function* writePointer(
  target: Target,
  entry: StageEntry,
  all: readonly Target[],
  homeInode: string,
): Steps<void> {
  const { io, stage } = target
  const files = all.map(({ path }) => paths.relative(stage.parent, path).split(paths.sep).join('/'))
  const text = JSON.stringify({ 'x-transaction': VERSION, files, self: all.indexOf(target), homeInode })
  const draft = entry.sibling('fence')
  const fd = yield* stage.add(io, () => io.open(draft.path, 'wx', 0o644))
  try {
    yield* io.write(fd, Buffer.from(`${text}\n`), 0)
    yield* tolerate(io.fchmod(fd, 0o644), ...NOT_PERMITTED)
    if (target.durable || !io.local) yield* io.fsync(fd)
  } finally {
    yield* io.close(fd)
  }
  if (!(yield* io.rename(draft.path, entry.path))) throw overtakenError(target.path)
}

/** The pointer of the transaction that `id` belongs to; `undefined` if this stage has none. */
export function* readPointer(io: Io, stage: Stage, id: StageEntry): Steps<Pointer | 'damaged' | undefined> {
  const { path } = id.sibling('pointer', stage.path)
  const found = yield* io.lstat(path)
  if (!found) return undefined
  if (!found.isFile() || found.size > LONGEST_POINTER) return 'damaged'
  yield* stage.assertTrusted(io, found)
  const text = yield* io.readText(path, found.size)
  return text === undefined ? undefined : (parsePointer(text, stage) ?? 'damaged')
}

function parsePointer(text: string, stage: Stage): Pointer | undefined {
  const fields = parseObject(text)
  if (fields?.['x-transaction'] !== VERSION) return undefined
  const { files, self, homeInode } = fields
  if (!Array.isArray(files) || files.length > MOST_FILES || typeof homeInode !== 'string') return undefined
  if (typeof self !== 'number' || files[self] === undefined) return undefined
  if (!files.every((file) => typeof file === 'string' && !file.includes('\0'))) return undefined
  const stages = files.map((file, i) => (i === self ? stage : new Stage(paths.resolve(stage.parent, file))))
  return { stages: stages as Pointer['stages'], self, homeInode }
}

export function* inodeOf(io: Io, path: string): Steps<string | undefined> {
  return (yield* io.lstatExact(path))?.ino.toString()
}
