import { evict, type Io, isOver, isSameFile, quietly, type Steps, settle, stateOf, tolerate } from '@x/core'
import { syncDirectory } from '../directory.js'
import { transactionError } from '../errors.js'
import type { Stage, StageEntry } from '../stage.js'
import { type Conflict, conflictError, landPart, witnessOf } from './part.js'
import { inodeOf, type Pointer, readPointer } from './pointer.js'

/**
 * Deals with another transaction over several files, of which `id` is any entry in this stage. If it was
 * committed, it is finished. If not, `stop` discards it; otherwise it is left to go on.
 *
 * That must succeed for this stage's file. The other files' own next writers can do their share.
 */
export function* settleTransaction(io: Io, stage: Stage, id: StageEntry, stop: boolean): Steps<void> {
  const pointer = yield* readPointer(io, stage, id)
  // Pointers come before any part and go after the record, so without one nothing is owed.
  if (!pointer) return stop ? void (yield* evict(io, id)) : undefined
  if (pointer === 'damaged') return yield* settleBlindly(io, stage, id, 'whose pointer is damaged')

  const [home] = pointer.stages
  const atHome = yield* home.exists(io)
  if (!atHome && (yield* inodeOf(io, home.parent)) !== pointer.homeInode) {
    return yield* settleBlindly(
      io,
      stage,
      id,
      `whose record, beside ${home.target}, cannot be seen from here`,
    )
  }
  // After this the transaction is committed or never will be.
  if (stop && atHome) yield* evict(io, id.sibling('pending', home.path))
  const record = id.sibling('committed', home.path)
  const committed = atHome && (yield* io.lstat(record.path)) !== undefined
  if (committed) yield* finish(io, stage, id, pointer)
  else if (stop) yield* clearAll(io, stage, id, pointer, (other) => takesPart(io, other, id, pointer))
}

function* finish(io: Io, stage: Stage, id: StageEntry, pointer: Pointer): Steps<void> {
  const [home] = pointer.stages
  const conflicts: Conflict[] = []
  const rollForward = function* (each: Stage): Steps<boolean> {
    if (each !== stage && !(yield* takesPart(io, each, id, pointer))) return false
    const landing = yield* landPart(io, each, id)
    if (typeof landing === 'object') conflicts.push(landing)
    yield* syncDirectory(io, each.parent)
    return true
  }
  yield* tolerate(syncDirectory(io, home.path), 'ENOENT')
  yield* rollForward(stage)
  let all = true
  // A stage that is out of our reach may be in sight of another container, which will need the record.
  for (const other of pointer.stages)
    if (other !== stage && !(yield* quietly(rollForward(other)))) all = false
  if (all && (yield* quietly(io.unlink(id.sibling('committed', home.path).path))) !== undefined) {
    yield* clearAll(io, stage, id, pointer, () => settle(true))
  }
  if (conflicts.length > 0) throw conflictError(conflicts)
}

/** Without the record we cannot tell what was decided, so we go on only if that cannot matter to this file. */
function* settleBlindly(io: Io, stage: Stage, id: StageEntry, why: string): Steps<void> {
  const over = isOver(yield* stateOf(id.sibling('pointer'), io))
  if (over && !(yield* io.lstat(id.sibling('part').path))) return yield* clear(io, stage, id)
  const advice =
    "Write once to another of its files, where all can be seen; or remove this directory, and this file's change with it."
  throw transactionError(stage.path, `holds part of an unfinished transaction ${why}. ${advice}`)
}

/**
 * A pointer can name any file, and can have been copied. So we act in another stage only if the pointer
 * there leads back to this very stage, and to the same home.
 */
function* takesPart(io: Io, other: Stage, id: StageEntry, ours: Pointer): Steps<boolean> {
  const theirs = (yield* other.exists(io)) ? yield* readPointer(io, other, id) : undefined
  if (typeof theirs !== 'object') return false
  for (const index of [0, ours.self]) {
    const [here, there] = [ours.stages[index], theirs.stages[index]]
    const directory = here && (yield* io.lstatExact(here.parent))
    if (!directory || !there || !isSameFile(yield* io.lstatExact(there.parent), directory)) return false
    if ((yield* inodeOf(io, here.path)) !== (yield* inodeOf(io, there.path))) return false
  }
  return true
}

function* clearAll(
  io: Io,
  stage: Stage,
  id: StageEntry,
  pointer: Pointer,
  mayClear: (other: Stage) => Steps<boolean>,
): Steps<void> {
  yield* clear(io, stage, id)
  for (const other of pointer.stages) {
    if (other === stage) continue
    if (yield* quietly(mayClear(other))) yield* quietly(clear(io, other, id))
    yield* other.tidy(io)
  }
}

function* clear(io: Io, stage: Stage, id: StageEntry): Steps<void> {
  yield* evict(io, id.sibling('part', stage.path))
  const witness = witnessOf(id, stage.path)
  if (isOver(yield* stateOf(witness, io))) yield* evict(io, witness)
  yield* evict(io, id.sibling('pointer', stage.path))
}
