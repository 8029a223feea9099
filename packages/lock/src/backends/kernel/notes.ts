// Shared holders cannot all write to the lock file, so one that has a label leaves it in the side directory.
// A note only informs: the kernel alone says who holds the lock.
import { DEFAULT_LEASE_MS, type Io, newEntry, type Steps } from '@x/core'
import { LockSide } from '../../side/lock-side.js'
import { formatRecord } from '../../side/record.js'

export type RemoveNote = (io: Io) => Steps<void>

export function* leaveNote(io: Io, path: string, backend: string, label: string): Steps<RemoveNote> {
  const side = new LockSide(path)
  yield* side.sweep(io, yield* side.list(io, 'note'))
  const record = formatRecord(backend, 'shared', DEFAULT_LEASE_MS, label)
  const held = yield* side.register(io, newEntry(side.path, 'note', DEFAULT_LEASE_MS), record)
  held.keep(io, () => {})
  return (io) => side.withdraw(io, held)
}

/** For an exclusive holder, beside whom every note is a dead sharer's. */
export function* clearNotes(io: Io, path: string): Steps<void> {
  const side = new LockSide(path)
  for (const note of yield* side.list(io, 'note')) yield* io.unlink(note.path)
  yield* side.tidy(io)
}
