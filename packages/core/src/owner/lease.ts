import type { Io } from '../io.js'
import type { Steps } from '../steps.js'
import { liveness, predatesBoot, psVouchesFor } from './liveness.js'
import type { Owner } from './owner.js'

export const DEFAULT_LEASE_MS = 10_000
export const LONGEST_LEASE_MS = 2 ** 31 - 1

/** A file that stands for its owner, and whose mtime is that owner's heartbeat. */
export interface OwnedFile {
  path: string
  /** `undefined` for a file whose record was never finished. */
  owner: Owner | undefined
  lease: number
}

/** Tells the time by the clock that stamps the files. */
export type DiskClock = () => Steps<number>

/** Stands in for the disk's clock where nothing may be created, or nothing depends on the answer. */
// biome-ignore lint/correctness/useYield: a clock is a step, though this one never waits
export function* ownClock(): Steps<number> {
  return Date.now()
}

/**
 * 'alive' and 'dead' are proved. Where neither can be, the lease makes it 'leased' or 'expired'.
 */
export type OwnerState = 'alive' | 'dead' | 'leased' | 'expired'

export function isOver(state: OwnerState): boolean {
  return state === 'dead' || state === 'expired'
}

export function* stateOf({ path, owner, lease }: OwnedFile, io: Io, now: DiskClock): Steps<OwnerState> {
  const known = owner ? liveness(owner, io.local) : 'unknown'
  if (known !== 'unknown') return known === 'dead' ? 'dead' : 'alive'

  const heardAt = (yield* io.lstat(path))?.mtimeMs
  if (heardAt === undefined) return 'leased'
  if (owner && predatesBoot(owner, io.local, heardAt)) return 'dead'
  if (io.local && Math.abs(Date.now() - heardAt) <= lease) return 'leased'

  // We may be paused anywhere: a beat is too old only against a time told before it was read, and too
  // far ahead (the clock was set back) only against a time told after.
  const before = yield* now()
  const beat = (yield* io.lstat(path))?.mtimeMs ?? before
  const expired = before - beat > lease || (beat - before > lease && beat - (yield* now()) > lease)
  if (!expired) return 'leased'
  return owner && psVouchesFor(owner, io.local) ? 'alive' : 'expired'
}
