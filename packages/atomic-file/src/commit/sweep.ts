import { evict, isOver, ownClock, quietly, type Steps, stateOf } from '@x/core'
import { settleTransaction } from '../several/recovery.js'
import { clearRemoval } from './removal.js'
import type { StageEntry } from './stage.js'
import type { Target } from './target.js'

/**
 * Clears the stage of what killed writers left, and finishes any transaction that was committed. A
 * transaction passes `fencing`, and then also stops every other transaction, living or not; afterwards
 * none that began earlier can change the file. Plain writes that are under way are left to go on.
 */
export function* sweep(target: Target, mine: StageEntry, fencing: boolean): Steps<void> {
  const { io, stage } = target
  for (const entry of yield* stage.list(io)) {
    if (entry.sibling(mine.kind).name === mine.name) continue
    const stop = (fencing && entry.kind !== 'write') || isOver(yield* stateOf(entry, io, ownClock))
    if (entry.kind === 'write') {
      if (stop) yield* quietly(io.slow.unlink(entry.path))
    } else if (entry.kind === 'fence' || entry.kind === 'removal') {
      const clearing: Steps<unknown> = entry.kind === 'fence' ? evict(io, entry) : clearRemoval(io, entry)
      if (stop) yield* fencing ? clearing : quietly(clearing)
    } else {
      yield* settleTransaction(io, stage, entry, stop)
      // That may have replaced the file, whose owner and mode the next version keeps.
      yield* target.examine()
    }
  }
}
