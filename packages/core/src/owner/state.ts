// Whether the thread that a file stands for is still there. The kernel is asked first, and the lease last.
import { READ_PLAINLY } from '../fs.js'
import type { Io } from '../io.js'
import { quietly, type Steps } from '../steps.js'
import { wallClock } from '../time.js'
import { liveness, predatesBoot } from './liveness.js'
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

/** 'alive' and 'dead' are proved. Where neither can be, the lease makes it 'leased' or 'expired'. */
export type OwnerState = 'alive' | 'dead' | 'leased' | 'expired'

export function isOver(state: OwnerState): boolean {
  return state === 'dead' || state === 'expired'
}

/** Tells the time by the clock that stamps the files. Without one, ours stands in. */
export type DiskClock = () => Steps<number>

export function* stateOf(file: OwnedFile, io: Io): Steps<OwnerState> {
  return stateByPid(file, io) ?? (yield* stateByLease(file, io))
}

export function stateByPid({ owner }: OwnedFile, io: Io): OwnerState | undefined {
  const known = liveness(owner, io.local)
  return known === 'unknown' ? undefined : known === 'dead' ? 'dead' : 'alive'
}

export function* stateByLease({ path, owner, lease }: OwnedFile, io: Io, now?: DiskClock): Steps<OwnerState> {
  const heardAt = (yield* io.lstat(path))?.mtimeMs
  if (heardAt === undefined) return 'leased'
  if (owner && predatesBoot(owner, io.local, heardAt)) return 'dead'
  if (io.local && Math.abs(wallClock() - heardAt) <= lease) return 'leased'

  // We may be paused anywhere: a beat is too old only against a time told before it was read, and too
  // far ahead (the clock was set back) only against a time told after.
  const before = now ? yield* now() : wallClock()
  // NFS answers a stat from a cache that may be a minute old, but asks the server at every open.
  const fd = io.local ? undefined : yield* quietly(io.open(path, READ_PLAINLY))
  if (fd !== undefined) yield* io.close(fd)
  const beat = (yield* io.lstat(path))?.mtimeMs ?? before
  if (before - beat > lease) return 'expired'
  return beat - before > lease && beat - (now ? yield* now() : wallClock()) > lease ? 'expired' : 'leased'
}
