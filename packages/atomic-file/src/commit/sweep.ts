import { evict, ioFor, isOver, parseEntries, quietly, type Steps, stateOf } from '@x/core'
import { completeAppend, isAppend } from './append-entry.js'
import { settleTransaction } from './several/recovery.js'
import { KINDS, type StageEntry } from './stage.js'
import type { Target } from './target.js'

/**
 * Clears the stage, which has these names, of what killed writers left, and finishes what they had committed.
 * Afterwards no transaction that began before `mine` can change the file, unless `mine` is a plain write, which
 * stops nobody. Other plain writes go on.
 */
export function* sweep(target: Target, mine: StageEntry, names: readonly string[]): Steps<void> {
  const { io, stage } = target
  for (const entry of parseEntries(stage.path, names, KINDS)) {
    if (entry.sibling(mine.kind).name === mine.name) continue
    const isPlain = mine.kind === 'write' || entry.kind === 'write'
    const stop = !isPlain || isOver(yield* stateOf(entry, io))
    if (entry.kind === 'write' || entry.kind === 'fence' || entry.kind === 'removal') {
      if (stop) yield* isPlain ? quietly(clear(target, entry)) : clear(target, entry)
      continue
    }
    yield* settleTransaction(io, stage, entry, stop)
    // That may have replaced the file, whose owner and mode the next version keeps.
    yield* target.examine()
  }
}

function* clear(target: Target, entry: StageEntry): Steps<void> {
  const { io } = target
  if (isAppend(entry)) yield* completeAppend(target, entry)
  yield* evict(entry.kind === 'write' ? ioFor(io.sync, false) : io, entry)
}
