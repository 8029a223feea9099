import { READ_PLAINLY } from '../fs.js'
import type { Io } from '../io.js'
import { platform } from '../platform/index.js'
import { quietly, type Steps } from '../steps.js'
import { wallClock } from '../time.js'
import { isVouchedFor, type Liveness, liveness, predatesBoot } from './liveness.js'
import { DEFAULT_LEASE_MS, inodeIn, type OwnedFile, pidIn } from './owned-file.js'
import { isListening } from './socket.js'

/** 'alive' and 'dead' are proved. Where neither can be, the lease makes it 'leased' or 'expired'. */
export type OwnerState = 'alive' | 'dead' | 'leased' | 'expired'

export function isOver(state: OwnerState): boolean {
  return state === 'dead' || state === 'expired'
}

/** Tells the time by the clock that stamps the files. */
export type DiskClock = () => Steps<number>

/** Stands in for the disk's clock where nothing may be created, or nothing depends on the answer. */
// biome-ignore lint/correctness/useYield: a clock is a step, though this one never waits
export function* ownClock(): Steps<number> {
  return wallClock()
}

/** The state of the thread that a file names. */
export function* stateOf(file: OwnedFile, io: Io, now: DiskClock): Steps<OwnerState> {
  return yield* decide(file, io, now, liveness(file.owner, io.local))
}

const LONGEST_RECORD = 8192

/**
 * The state of a file that a `HeldFile` made. It is 'dead' if nobody holds it, even though the thread that
 * it names lives: it may be a copy, or have been moved away from under its holder.
 */
export function* holderState(file: OwnedFile, io: Io, now: DiskClock): Steps<OwnerState> {
  const { path, owner } = file
  const known = liveness(owner, io.local)
  // On a network disk, only a system that refuses to replace an open file learns of other hosts' opens.
  const canAsk = known !== 'dead' && (io.local || !platform().replacesOpenFiles)
  const stats = canAsk && (yield* io.lstatExact(path))
  if (!stats) return yield* decide(file, io, now, known)

  const creator = owner ? undefined : pidIn(stats)
  const text = owner && (file.text ?? (yield* quietly(io.readText(path, LONGEST_RECORD))))
  const pid = known === 'unknown' ? creator : owner?.pid
  const asking = platform().isHeld?.(io, { path, stats, inode: inodeIn(text ?? ''), boot: owner?.boot, pid })
  const isHeld = asking && (yield* asking)
  if (isHeld) return 'alive'
  if (isHeld === false && owner) return 'dead'
  // A bare pid may be another container's, so its creator is given the time that any holder has.
  return yield* decide(creator ? { ...file, lease: DEFAULT_LEASE_MS } : file, io, now, known)
}

/** Goes by the pid if that told anything, then by the owner's socket, and last by its heartbeat. */
function* decide(file: OwnedFile, io: Io, now: DiskClock, known: Liveness): Steps<OwnerState> {
  const { path, owner, lease, side } = file
  if (known !== 'unknown') return known === 'dead' ? 'dead' : 'alive'
  const listening = owner && side ? yield* quietly(isListening(io, side, owner)) : undefined
  if (listening !== undefined) return listening ? 'alive' : 'dead'

  const heardAt = (yield* io.lstat(path))?.mtimeMs
  if (heardAt === undefined) return 'leased'
  if (owner && predatesBoot(owner, io.local, heardAt)) return 'dead'
  if (io.local && Math.abs(wallClock() - heardAt) <= lease) return 'leased'

  // We may be paused anywhere: a beat is too old only against a time told before it was read, and too
  // far ahead (the clock was set back) only against a time told after.
  const before = yield* now()
  const beat = (yield* lastBeat(io, path)) ?? before
  const expired = before - beat > lease || (beat - before > lease && beat - (yield* now()) > lease)
  if (!expired) return 'leased'
  return owner && isVouchedFor(owner, io.local) ? 'alive' : 'expired'
}

/** NFS answers a stat from a cache that may be a minute old, but asks the server at every open. */
function* lastBeat(io: Io, path: string): Steps<number | undefined> {
  const fd = io.local ? undefined : yield* quietly(io.open(path, READ_PLAINLY))
  if (fd !== undefined) yield* io.close(fd)
  return (yield* io.lstat(path))?.mtimeMs
}
