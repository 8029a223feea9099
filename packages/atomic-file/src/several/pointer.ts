import { type Io, isObject, NOT_PERMITTED, paths, type Steps, tolerate } from '@x/lock/internal'
import { overtakenError } from '../commit/outcome.js'
import { Stage, type StageEntry } from '../commit/stage.js'
import type { Target } from '../commit/target.js'

export const MOST_FILES = 250
const LONGEST_POINTER = 1024 * 1024
const VERSION = 1

/**
 * Puts a pointer in the target's stage. It lists all the transaction's files, the first of which has the
 * record. Paths are relative, so that they hold wherever the tree is mounted. It gets its name only once
 * it is whole: a sweeper must be able to tell from it which transaction to stop.
 */
export function* writePointer(target: Target, pointer: StageEntry, files: readonly string[]): Steps<void> {
  const { io, stage } = target
  const relative = files.map((file) => paths.relative(stage.parent, file).split(paths.sep).join('/'))
  const bytes = Buffer.from(`${JSON.stringify({ 'x-transaction': VERSION, files: relative })}\n`)
  const draft = pointer.sibling('fence')
  const fd = yield* stage.add(io, () => io.open(draft.path, 'wx', 0o644))
  try {
    yield* io.write(fd, bytes, 0)
    yield* tolerate(io.fchmod(fd, 0o644), ...NOT_PERMITTED)
    if (target.durable || !io.local) yield* io.fsync(fd)
  } finally {
    yield* io.close(fd)
  }
  if (!(yield* io.rename(draft.path, pointer.path))) throw overtakenError(target.path)
}

/** The stages of all the transaction's files. `undefined` unless this one has a pointer that lists it. */
export function* readPointer(io: Io, stage: Stage, id: StageEntry): Steps<Stage[] | undefined> {
  const { path } = id.sibling('pointer', stage.path)
  const found = yield* io.lstat(path)
  if (!found?.isFile() || found.size > LONGEST_POINTER) return undefined
  yield* stage.assertTrusted(io, found)
  const files = parseFiles((yield* io.readText(path, found.size)) ?? '')
  const targets = files?.map((file) => paths.resolve(stage.parent, file))
  return targets?.includes(stage.target) ? targets.map((target) => new Stage(target)) : undefined
}

function parseFiles(text: string): string[] | undefined {
  let pointer: unknown
  try {
    pointer = JSON.parse(text)
  } catch {
    return undefined
  }
  if (!isObject(pointer) || pointer['x-transaction'] !== VERSION) return undefined
  const { files } = pointer
  if (!Array.isArray(files) || files.length > MOST_FILES) return undefined
  return files.every((file) => typeof file === 'string' && !file.includes('\0')) ? files : undefined
}
