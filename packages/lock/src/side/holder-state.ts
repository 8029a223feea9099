// The evidence on a lock's holder, in order: the kernel, then the holder's socket, and last its lease.
import {
  type DiskClock,
  type Io,
  type OwnedFile,
  type OwnerState,
  platform,
  quietly,
  readText,
  type Steps,
  stateByLease,
  stateByPid,
} from '@x/core'
import { inodeIn, LONGEST_RECORD } from './record.js'
import { isListening } from './socket.js'

export interface LockEntry extends OwnedFile {
  /** The side directory in which its owner would listen. */
  side?: string | undefined
  /** Its record, if that has been read. */
  text?: string | undefined
}

/** The state of the thread that a file names. */
export function* ownerState(file: LockEntry, io: Io, now?: DiskClock): Steps<OwnerState> {
  const { owner, side } = file
  const known = stateByPid(file, io)
  if (known) return known
  const listens = owner && side ? yield* quietly(isListening(io, side, owner)) : undefined
  return listens === undefined ? yield* stateByLease(file, io, now) : listens ? 'alive' : 'dead'
}

/**
 * The state of a file that a `HeldFile` made. It is 'dead' if nobody holds it, even though the thread that
 * it names lives: it may be a copy, or have been moved away from under its holder.
 */
export function* holderState(file: LockEntry, io: Io, now?: DiskClock): Steps<OwnerState> {
  const { path, owner } = file
  const known = stateByPid(file, io)
  // On a network disk, only a system that refuses to replace an open file learns of other hosts' opens.
  const canAsk = known !== 'dead' && (io.local || !platform().replacesOpenFiles)
  const stats = canAsk && (yield* io.lstatExact(path))
  if (stats) {
    // Its holder could not remove it, and has said that it is stale.
    if (owner && stats.size === 0n && stats.mtimeMs <= 1000n) return 'dead'
    const text = owner && (file.text ?? (yield* quietly(readText(io, path, LONGEST_RECORD))))
    const suspect = { path, stats, inode: inodeIn(text ?? ''), boot: owner?.boot, pid: known && owner?.pid }
    const asking = platform().isHeld?.(io, suspect)
    const isHeld = asking && (yield* asking)
    if (isHeld) return 'alive'
    if (isHeld === false && owner) return 'dead'
  }
  return known ?? (yield* ownerState(file, io, now))
}
