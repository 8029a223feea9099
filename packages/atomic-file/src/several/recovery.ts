import {
  evict,
  type Io,
  isOver,
  ownClock,
  quietly,
  type Steps,
  stateOf,
  systemError,
  tolerate,
} from '@x/core'
import { syncDirectory } from '../commit/directory.js'
import { replace } from '../commit/replace.js'
import type { Stage, StageEntry } from '../commit/stage.js'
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
  if (!committed && !stop) return

  const others = pointer.stages.filter((other) => other !== stage)
  if (committed) {
    yield* tolerate(syncDirectory(io, home.path), 'ENOENT')
    yield* rollForward(io, stage, id, true)
    if (!(yield* quietly(rollOthersForward(io, others, id, pointer)))) return
    if ((yield* quietly(io.unlink(record.path))) === undefined) return
  }
  yield* clear(io, stage, id)
  for (const other of others) yield* quietly(clearOther(io, other, id, pointer, committed))
}

/** Without the record we cannot tell what was decided, so we go on only if that cannot matter to this file. */
function* settleBlindly(io: Io, stage: Stage, id: StageEntry, why: string): Steps<void> {
  const over = isOver(yield* stateOf(id.sibling('pointer'), io, ownClock))
  if (over && !(yield* io.lstat(id.sibling('part').path))) return yield* clear(io, stage, id)
  const advice =
    "Write once to another of its files, where all can be seen; or remove this directory, and this file's change with it."
  throw systemError('ETRANSACTION', stage.path, `holds part of an unfinished transaction ${why}. ${advice}`)
}

/**
 * Renames the stage's part over its file, and says whether it was still there. Anyone may do this at any
 * time: a part can be renamed only once, and no later writer leaves it there.
 */
export function* rollForward(io: Io, stage: Stage, id: StageEntry, durable: boolean): Steps<boolean> {
  const part = id.sibling('part', stage.path)
  const found = yield* io.lstat(part.path)
  if (found) yield* stage.assertTrusted(io, found)
  const renamed = found?.isFile() ? yield* replace(io.slow, part.path, stage.target) : false
  if (durable) yield* syncDirectory(io, stage.parent)
  return renamed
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
    if (!directory || !there || !(yield* io.sameFile(there.parent, directory))) return false
    if ((yield* inodeOf(io, here.path)) !== (yield* inodeOf(io, there.path))) return false
  }
  return true
}

/** Whether the record is no longer needed. */
function* rollOthersForward(io: Io, others: Stage[], id: StageEntry, pointer: Pointer): Steps<boolean> {
  let all = true
  for (const other of others) {
    if (yield* takesPart(io, other, id, pointer)) yield* rollForward(io, other, id, true)
    // It may be in sight of another container, which will need the record.
    else all = false
  }
  return all
}

function* clearOther(io: Io, other: Stage, id: StageEntry, pointer: Pointer, vetted: boolean): Steps<void> {
  if (vetted || (yield* takesPart(io, other, id, pointer))) yield* clear(io, other, id)
  yield* other.tidy(io)
}

function* clear(io: Io, stage: Stage, id: StageEntry): Steps<void> {
  yield* evict(io, id.sibling('part', stage.path))
  yield* evict(io, id.sibling('pointer', stage.path))
}
