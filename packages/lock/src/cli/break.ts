import {
  DEFAULT_LEASE_MS,
  evict,
  type Io,
  type OwnedFile,
  ownClock,
  runSync,
  type Steps,
  stateOf,
} from '@x/core'
import { type Address, addressesOf } from '../acquire/address.js'
import { type LockOptions, settingsFrom } from '../acquire/options.js'
import { inspect, tryAcquire } from '../api.js'
import type { Backend, Holder } from '../backend.js'
import { LockFile } from '../backends/lockfile/lock-file.js'
import { readOccupant } from '../backends/lockfile/occupant.js'
import { formatRecord } from '../side/record.js'

/** 'free' if there was nothing to clear; the holders if some are alive, and then nothing has changed. */
export type Broken = 'free' | 'cleared' | Holder[]

export async function breakLock(
  target: string,
  options: LockOptions & { backend: Backend },
): Promise<Broken> {
  if (options.backend.name === 'lockfile') {
    const [{ key, io }] = runSync(addressesOf([target], settingsFrom(options, true, target))) as [
      Required<Address>,
    ]
    return runSync(breakLockFile(io, key))
  }
  // The other backends decide for themselves who is alive, and free the lock of anyone who is not.
  const lock = await tryAcquire(target, options)
  if (!lock) return (await inspect(target, options)).holders
  await lock.release()
  return lock.recovered ? 'cleared' : 'free'
}

/** A takeover that waits for no lease. */
function* breakLockFile(io: Io, path: string): Steps<Broken> {
  const file = new LockFile(path, DEFAULT_LEASE_MS, (standing) => standing !== 'alive')
  const { side } = file
  const occupant = yield* readOccupant(io, path)
  if (occupant && (yield* isShownAlive(io, occupant))) return [occupant.holder]
  const entries = yield* side.list(io, 'reader', 'permit')
  for (const entry of entries) {
    if (yield* isShownAlive(io, entry)) return yield* side.holders(io, yield* side.list(io, 'reader'))
  }
  if (!occupant && entries.length === 0) return 'free'

  const taken = yield* file.take(io, formatRecord('lockfile', 'exclusive', DEFAULT_LEASE_MS, 'x-lock break'))
  if (!taken) return [(yield* readOccupant(io, path))?.holder ?? { mode: 'exclusive' }]
  try {
    for (const entry of entries) yield* evict(io, entry)
  } finally {
    yield* side.withdraw(io, taken.held)
  }
  return 'cleared'
}

function* isShownAlive(io: Io, { path, owner }: OwnedFile): Steps<boolean> {
  return (yield* stateOf({ path, owner, lease: -1 }, io, ownClock)) === 'alive'
}
