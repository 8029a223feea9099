import { evict, type Io, quietly, type Steps, systemError, tolerate } from '@x/lock/internal'
import { syncDirectory } from '../commit/directory.js'
import { replace } from '../commit/replace.js'
import type { Stage, StageEntry } from '../commit/stage.js'
import { readPointer } from './pointer.js'

/**
 * Deals with another transaction over several files, of which `id` is any entry in this stage. If it was
 * committed, it is finished. If not, `stop` discards it; otherwise it is left to go on.
 *
 * That must succeed for this stage's file. The other files' own next writers can do their share.
 */
export function* settleTransaction(io: Io, stage: Stage, id: StageEntry, stop: boolean): Steps<void> {
  const stages = yield* readPointer(io, stage, id)
  const home = stages?.[0]
  // Pointers come before any part and go after the record, so without one nothing is owed.
  if (!stages || !home) return stop ? void (yield* evict(io, id)) : undefined

  const atHome = yield* home.exists(io)
  if (!atHome && !(yield* io.lstat(home.parent))) {
    const problem = `belongs to an unfinished transaction with ${home.target}, whose directory cannot be seen from here.`
    throw systemError(
      'ETRANSACTION',
      stage.path,
      `${problem} Write from where it can be, or remove this directory.`,
    )
  }
  // After this the transaction is committed or never will be.
  if (stop && atHome) yield* evict(io, id.sibling('pending', home.path))
  const record = id.sibling('committed', home.path)
  const committed = atHome && (yield* io.lstat(record.path)) !== undefined
  if (!committed && !stop) return

  const others = stages.filter((other) => other.target !== stage.target)
  if (committed) {
    yield* tolerate(syncDirectory(io, home.path), 'ENOENT')
    yield* rollForward(io, stage, id, true)
    if (!(yield* quietly(rollOthersForward(io, others, id, home)))) return
    if ((yield* quietly(io.unlink(record.path))) === undefined) return
  }
  yield* clear(io, stage, id)
  for (const other of others) yield* quietly(clearOther(io, other, id, home))
}

/** Anyone may do this at any time: a part can be renamed only once, and no later writer leaves it there. */
export function* rollForward(io: Io, stage: Stage, id: StageEntry, durable: boolean): Steps<void> {
  const part = id.sibling('part', stage.path)
  const found = yield* io.lstat(part.path)
  if (found?.isFile()) {
    yield* stage.assertTrusted(io, found)
    yield* replace(io.slow, part.path, stage.target)
  }
  if (durable) yield* syncDirectory(io, stage.parent)
}

/** A pointer can name any file, so we act in another stage only if that stage's pointer agrees. */
function* takesPart(io: Io, other: Stage, id: StageEntry, home: Stage): Steps<boolean> {
  return (yield* other.exists(io)) && (yield* readPointer(io, other, id))?.[0]?.target === home.target
}

/** Whether the record is no longer needed. */
function* rollOthersForward(io: Io, others: Stage[], id: StageEntry, home: Stage): Steps<boolean> {
  let all = true
  for (const other of others) {
    if (yield* takesPart(io, other, id, home)) yield* rollForward(io, other, id, true)
    // It may be in sight of another container, which will need the record.
    else all = false
  }
  return all
}

function* clearOther(io: Io, other: Stage, id: StageEntry, home: Stage): Steps<void> {
  if (yield* takesPart(io, other, id, home)) yield* clear(io, other, id)
  yield* other.tidy(io)
}

function* clear(io: Io, stage: Stage, id: StageEntry): Steps<void> {
  yield* evict(io, id.sibling('part', stage.path))
  yield* evict(io, id.sibling('pointer', stage.path))
}
