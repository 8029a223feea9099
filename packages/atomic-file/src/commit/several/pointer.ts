import { type Io, parseObject, paths, readText, type Steps } from '@x/core'
import { Stage, type StageEntry } from '../stage.js'

export const MOST_FILES = 250
const LONGEST_POINTER = 1024 * 1024
export const POINTER_VERSION = 1
/** In place of a missing file's digest. */
export const NO_FILE = '0'.repeat(64)

/** What one file's stage knows of a transaction over several. */
export interface Pointer {
  /** The stages of all its files. The first is its home, which has the record. */
  stages: [Stage, ...Stage[]]
  /** Which of them this one is. Names cannot tell: a disk may ignore their case. */
  self: number
  /** The inode of the directory that holds the home, to tell it from another at the same relative path. */
  homeInode: string
  /** Once committed: the SHA-256 of the version that this stage's part replaces. */
  prior: string | undefined
}

export function digestOf(bytes: Buffer | undefined): string {
  return bytes
    ? process.getBuiltinModule('node:crypto').createHash('sha256').update(bytes).digest('hex')
    : NO_FILE
}

/** The pointer of the transaction that `id` belongs to; `undefined` if this stage has none. */
export function* readPointer(io: Io, stage: Stage, id: StageEntry): Steps<Pointer | 'damaged' | undefined> {
  const { path } = id.sibling('pointer', stage.path)
  const found = yield* io.lstat(path)
  if (!found) return undefined
  if (!found.isFile() || found.size > LONGEST_POINTER) return 'damaged'
  yield* stage.assertTrusted(io, found)
  const text = yield* readText(io, path, found.size)
  return text === undefined ? undefined : (parsePointer(text, stage) ?? 'damaged')
}

function parsePointer(text: string, stage: Stage): Pointer | undefined {
  const fields = parseObject(text)
  if (fields?.['x-transaction'] !== POINTER_VERSION) return undefined
  const { files, self, homeInode, prior } = fields
  if (!Array.isArray(files) || files.length > MOST_FILES || typeof homeInode !== 'string') return undefined
  if (typeof self !== 'number' || files[self] === undefined) return undefined
  if (!files.every((file) => typeof file === 'string' && !file.includes('\0'))) return undefined
  const stages = files.map((file, i) => (i === self ? stage : new Stage(paths.resolve(stage.parent, file))))
  return {
    stages: stages as Pointer['stages'],
    self,
    homeInode,
    prior: typeof prior === 'string' ? prior : undefined,
  }
}

export function* inodeOf(io: Io, path: string): Steps<string | undefined> {
  return (yield* io.lstatExact(path))?.ino.toString()
}
