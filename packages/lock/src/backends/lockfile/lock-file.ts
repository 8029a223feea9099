import {
  codeOf,
  Entry,
  evict,
  explain,
  HeldFile,
  type Io,
  isOver,
  type OwnerState,
  platform,
  quietly,
  SHARED_DIRECTORY_ADVICE,
  type Steps,
  sleep,
  tolerate,
} from '@x/core'
import { type EntryKind, LockSide } from '../../side/lock-side.js'
import { readOccupant } from './occupant.js'

/** Contenders that keep crossing each other count as a busy lock after this many rounds. */
export const MOST_ROUNDS = 50

/** Parts contenders that crossed each other. */
export function* stepAside(io: Io, round: number): Steps<void> {
  if (round > 0) yield* sleep(Math.random() * Math.min(round, 8), io.sync)
}

export interface Taken {
  held: HeldFile
  recovered: boolean
  /** The shared holds that were registered once the lock file was ours. */
  readers: Entry<EntryKind>[]
}

/**
 * The exclusive part of the default backend: a file created with O_EXCL.
 *
 * A stale file is never removed, since two waiters could each remove it and both go on. It is replaced,
 * by renaming a claim over it. Whoever would change the lock's holder first deletes all other claims,
 * so a judgement that has gone out of date fails at its rename.
 */
export class LockFile {
  readonly side: LockSide

  constructor(
    readonly path: string,
    private readonly lease: number,
    /** Whether a holder in this standing may be replaced. */
    private readonly isStale: (state: OwnerState) => boolean = isOver,
  ) {
    this.side = new LockSide(path)
  }

  /** `null` if someone holds it. */
  *take(io: Io, record: Buffer): Steps<Taken | null> {
    for (let round = 0; round < MOST_ROUNDS; round++) {
      let held = yield* this.create(io, record, round === MOST_ROUNDS - 1)
      const recovered = !held
      if (!held) {
        const state = yield* this.look(io)
        if (state === 'held') return null
        if (state === 'stale') held = yield* this.takeOver(io, record)
      }
      const readers = held && (yield* this.confirm(io, held))
      if (held && readers) return { held, recovered, readers }
      yield* stepAside(io, round)
    }
    return null
  }

  *look(io: Io): Steps<'free' | 'held' | 'stale'> {
    const occupant = yield* readOccupant(io, this.path)
    if (!occupant) return 'free'
    if (!this.isStale(yield* this.side.stateOf(io, occupant))) return 'held'
    // A holder that released and then exited is dead too, but its file is no longer the one in the way.
    const again = yield* readOccupant(io, this.path)
    if (!again) return 'free'
    return again.text === occupant.text ? 'stale' : 'held'
  }

  private *create(io: Io, record: Buffer, lastTry: boolean): Steps<HeldFile | undefined> {
    let fd: number
    try {
      fd = yield* HeldFile.open(io, this.path)
    } catch (error) {
      // Windows gives EPERM for a directory and for a file that is being deleted, as well as for a refusal.
      const passing = platform().isPassing(error) && !lastTry
      if (codeOf(error) === 'EEXIST' || passing) return undefined
      throw error
    }
    const held = new HeldFile(this.path, fd, this.lease, this.sweepClaims)
    yield* held.fill(io, record)
    return held
  }

  private *takeOver(io: Io, record: Buffer): Steps<HeldFile | undefined> {
    const claim = Entry.mine(this.side.path, 'claim', this.lease)
    const held = yield* this.side.register(io, claim, record, this.sweepClaims)
    let taken = false
    try {
      yield* this.sweepClaims(io, claim)
      taken = (yield* this.look(io)) === 'stale' && (yield* this.replaceWith(io, claim))
      return taken ? held : undefined
    } finally {
      // A network disk can carry out a rename and still report that it failed.
      if (taken || (!io.local && (yield* quietly(held.isInPlace(io, this.path))))) held.path = this.path
      if (!taken) yield* quietly(held.remove(io, held.path === this.path))
      yield* this.side.tidy(io)
    }
  }

  private *replaceWith(io: Io, claim: Entry): Steps<boolean> {
    if (!platform().replacesOpenFiles) {
      // Windows replaces no file that is read-only, or that someone has open.
      yield* quietly(io.chmod(this.path, 0o644))
      return (yield* tolerate(io.rename(claim.path, this.path), 'EPERM', 'EACCES', 'EBUSY')) ?? false
    }
    try {
      return yield* io.rename(claim.path, this.path)
    } catch (error) {
      throw codeOf(error) === 'EPERM'
        ? explain(error, `The lock is stale. ${SHARED_DIRECTORY_ADVICE}`)
        : error
    }
  }

  /** After this no earlier claim can replace our file. `undefined`, with the file given up, if one has. */
  private *confirm(io: Io, held: HeldFile): Steps<Entry<EntryKind>[] | undefined> {
    let readers: Entry<EntryKind>[] | undefined
    try {
      const found = yield* this.sweepClaims(io)
      if (yield* held.verify(io)) readers = found
      return readers
    } finally {
      if (!readers) yield* quietly(held.abandon(io))
    }
  }

  /** Deletes every claim but `spared`, and gives the readers that the same listing showed. */
  private readonly sweepClaims = (io: Io, spared?: Entry): Steps<Entry<EntryKind>[]> =>
    sweepClaims(io, this.side, spared)
}

function* sweepClaims(io: Io, side: LockSide, spared?: Entry): Steps<Entry<EntryKind>[]> {
  const entries = yield* side.list(io, 'claim', 'reader')
  for (const entry of entries) {
    if (entry.kind === 'claim' && entry.name !== spared?.name) yield* evict(io, entry)
  }
  return entries.filter((entry) => entry.kind === 'reader')
}
