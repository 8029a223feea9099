import type { Backend, Holder } from '../backend.js'
import type { LockOptions } from '../core/options.js'
import {
  type Address,
  addressesOf,
  DEFAULT_LEASE_MS,
  evict,
  formatRecord,
  type Io,
  inspect,
  LockFile,
  ownClock,
  readOccupant,
  runSync,
  type Steps,
  settingsFrom,
  standingOf,
  type Tenancy,
  tryAcquire,
} from '../internal.js'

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
    yield* side.withdraw(io, taken.presence)
  }
  return 'cleared'
}

function* isShownAlive(io: Io, { path, owner }: Tenancy): Steps<boolean> {
  return (yield* standingOf({ path, owner, lease: -1 }, io, ownClock)) === 'alive'
}
