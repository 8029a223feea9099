import { evict, isOver, ownClock, quietly, type Steps, stateOf } from '@x/core'
import { completeAppend, isAppend } from './append-entry.js'
import { overtakenError } from './errors.js'
import { settleTransaction } from './several/recovery.js'
import { clearRemoval, type StageEntry } from './stage.js'
import type { Target } from './target.js'

/**
 * Clears the stage of what killed writers left, and finishes what they had committed. Plain writes that are
 * under way go on. `living` says what to do about other transactions that are:
 *
 * - stop: afterwards none that began earlier can change the file.
 * - yield: `ELOCKLOST`. Otherwise the same holds.
 * - ignore: for a plain write.
 */
export function* sweep(
  target: Target,
  mine: StageEntry,
  living: 'stop' | 'yield' | 'ignore' = 'stop',
): Steps<void> {
  const { io, stage } = target
  for (const entry of yield* stage.list(io)) {
    if (entry.sibling(mine.kind).name === mine.name) continue
    const stop = (living === 'stop' && entry.kind !== 'write') || isOver(yield* stateOf(entry, io, ownClock))
    if (!stop && living === 'yield' && entry.kind !== 'write') throw overtakenError(target.path)
    if (entry.kind === 'write') {
      if (stop) yield* quietly(evict(io.slow, entry))
    } else if (entry.kind === 'fence' || entry.kind === 'removal') {
      if (stop) yield* living === 'ignore' ? quietly(clear(target, entry)) : clear(target, entry)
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
