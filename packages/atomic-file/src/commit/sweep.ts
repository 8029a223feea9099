import { evict, isOver, ownClock, quietly, type Steps, stateOf } from '@x/core'
import { completeAppend, isAppend } from './append-entry.js'
import { settleTransaction } from './several/recovery.js'
import { clearRemoval, type StageEntry } from './stage.js'
import type { Target } from './target.js'

/**
 * Clears the stage of what killed writers left, and finishes what they had committed. Unless `mine` is a plain
 * write, it also stops every other transaction, living or not: afterwards none that began earlier can change
 * the file. Plain writes that are under way are left to go on.
 */
export function* sweep(target: Target, mine: StageEntry): Steps<void> {
  const { io, stage } = target
  const fencing = mine.kind !== 'write'
  for (const entry of yield* stage.list(io)) {
    if (entry.sibling(mine.kind).name === mine.name) continue
    const stop = (fencing && entry.kind !== 'write') || isOver(yield* stateOf(entry, io, ownClock))
    if (entry.kind === 'write') {
      if (stop) yield* quietly(io.slow.unlink(entry.path))
    } else if (entry.kind === 'fence' || entry.kind === 'removal') {
      if (stop) yield* fencing ? clear(target, entry) : quietly(clear(target, entry))
    } else {
      yield* settleTransaction(io, stage, entry, stop)
      // That may have replaced the file, whose owner and mode the next version keeps.
      yield* target.examine()
    }
  }
}

function* clear(target: Target, entry: StageEntry): Steps<void> {
  if (entry.kind === 'removal') return yield* clearRemoval(target.io, entry)
  if (isAppend(entry)) yield* completeAppend(target, entry)
  yield* evict(target.io, entry)
}
