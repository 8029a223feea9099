import { drive, type Io, ioFor, newEntry, quietly, runSync, type Steps } from '@x/core'
import type { Grant, LockRequest } from '../../backend.js'
import type { HeldFile } from '../../side/held-file.js'
import type { LockSide } from '../../side/lock-side.js'
import { formatRecord } from '../../side/record.js'

export interface Granted {
  /** The lock file, a reader's entry or a permit's. */
  held: HeldFile
  recovered: boolean
}

/** The grant that a held file stands for. */
export function fileGrant(
  { held, recovered }: Granted,
  side: LockSide,
  request: LockRequest,
  lease: number,
): Grant {
  const { key, local, label, onLost } = request
  held.keep(ioFor(false, local), onLost, side)

  /** Registers as a reader while the lock file is still ours, so that whoever takes that next sees us. */
  function* downgrade(io: Io, lockFile: HeldFile): Steps<void> {
    const entry = newEntry(side.path, 'reader', lease)
    const reader = yield* side.register(io, entry, formatRecord('lockfile', 'shared', lease, label))
    try {
      if ((yield* reader.verify(io)) && (yield* lockFile.verify(io))) held = reader
      else onLost(`${key} or its side directory was removed`)
    } finally {
      if (held !== reader) yield* quietly(side.withdraw(io, reader))
    }
    if (held !== reader) return
    reader.keep(io, onLost, side)
    // A lock file that cannot be removed is left stale.
    yield* quietly(lockFile.remove(io))
  }

  return {
    recovered,
    release: (sync, unused) =>
      drive(held.remove(ioFor(sync, local), unused && recovered && held.path === key)),
    verify: () => void runSync(held.verify(ioFor(true, local))),
    downgrade: (sync) => drive(downgrade(ioFor(sync, local), held)),
  }
}
