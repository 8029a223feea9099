// Renaming a committed part over its file. Anyone may do that at any time: a part can be renamed only once,
// and no later writer leaves it there.
import type { Stats } from 'node:fs'
import { codeOf, discard, type Io, ioFor, nonce, type Steps, sidecar } from '@x/core'
import { publishAcross } from '../across.js'
import { type FileError, transactionError } from '../errors.js'
import { renameOver } from '../rename.js'
import type { Stage, StageEntry } from '../stage.js'
import { Target } from '../target.js'
import { readWhole } from '../version.js'
import { digestOf, inodeOf, readPointer } from './pointer.js'

/** A file that someone changed after its transaction was committed, and where its part was put instead. */
export interface Conflict {
  path: string
  kept: string
}

export type Landing = 'renamed' | 'gone' | Conflict

/**
 * An empty file beside a part, which tells its owner why the part has gone: a writer that lands the part leaves
 * it, as every release leaves a living owner's plain write, but it does not survive the removal of the stage.
 */
export function witnessOf(id: StageEntry, stage = id.side): StageEntry {
  return id.sibling('write', stage)
}

/** `id` is any entry of the transaction. The directory is left for the caller to sync. */
export function* landPart(io: Io, stage: Stage, id: StageEntry): Steps<Landing> {
  const part = id.sibling('part', stage.path)
  const found = yield* io.lstat(part.path)
  if (!found?.isFile()) return 'gone'
  yield* stage.assertTrusted(io, found)
  const isKept = yield* hasChanged(io, stage, part, found)
  const to = isKept ? sidecar(stage.target, '', `.unapplied-${nonce()}`) : stage.target
  try {
    if (!(yield* renameOver(ioFor(io.sync, false), part.path, to))) return 'gone'
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error
    if (!(yield* publishAcross(new Target({ io, path: stage.target }, {}), part, undefined, to)))
      return 'gone'
    yield* io.unlink(part.path)
  }
  if (!isKept) return 'renamed'
  yield* discard(io, witnessOf(part).path)
  return { path: stage.target, kept: to }
}

/** Whether the file is no longer the version that the part was made from. */
function* hasChanged(io: Io, stage: Stage, part: StageEntry, made: Stats): Steps<boolean> {
  const pointer = yield* readPointer(io, stage, part)
  const file = yield* io.lstat(stage.target)
  if (file && !file.isFile()) return true
  if (typeof pointer === 'object' && pointer.prior) {
    const digest = digestOf(yield* readWhole({ io, path: stage.target }))
    return digest !== pointer.prior && digest !== digestOf(yield* readWhole({ io, path: part.path }))
  }
  // Release 0.1 noted no digest. The times tell, except in a copy of the tree, where they are the copying's.
  const isCopy =
    typeof pointer === 'object' && (yield* inodeOf(io, pointer.stages[0].parent)) !== pointer.homeInode
  return !isCopy && file !== undefined && file.mtimeMs > made.mtimeMs
}

export function conflictError(conflicts: readonly Conflict[]): FileError {
  const [{ path, kept }, ...more] = conflicts as [Conflict, ...Conflict[]]
  const others = more.map((each) => ` The same goes for ${each.path} and ${each.kept}.`).join('')
  const problem = `was changed by another program in the middle of a transaction, so it was left as it is.`
  const advice =
    'Take from that what you need, and delete it. The other files have their changes, and can be written again.'
  return transactionError(path, `${problem} The transaction's version is in ${kept}. ${advice}${others}`)
}
