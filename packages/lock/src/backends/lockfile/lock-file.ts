import {
  codeOf,
  discard,
  type Entry,
  evict,
  explain,
  type Io,
  isOver,
  newEntry,
  type OwnerState,
  platform,
  quietly,
  SHARED_DIRECTORY_ADVICE,
  type Steps,
  sleep,
  throughLink,
  tolerate,
} from '@x/core'
import { HeldFile } from '../../side/held-file.js'
import { holderState } from '../../side/holder-state.js'
import { LockSide } from '../../side/lock-side.js'
import { type FoundLock, readLockFile } from './read.js'

/** Callers that keep crossing each other count as a busy lock after this many rounds. */
export const MOST_ROUNDS = 50

/** Parts callers that crossed each other. */
export function* stepAside(io: Io, round: number): Steps<void> {
  if (round > 0) yield* sleep(Math.random() * Math.min(round, 8), io.sync)
}

export interface Taken {
  held: HeldFile
  recovered: boolean
  /** The shared holds that were registered once the lock file was ours. */
  readers: Entry[]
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
  /** What the last look found. */
  found: FoundLock | undefined

  constructor(
    readonly path: string,
    private readonly lease: number,
    /** Whether a holder in this state may be replaced. */
    private readonly isStale: (state: OwnerState) => boolean = isOver,
  ) {
    this.side = new LockSide(path)
  }

  /** `null` if someone holds it. */
  *take(io: Io, record: string): Steps<Taken | null> {
    for (let round = 0, wasCleared = false; round < MOST_ROUNDS; round++) {
      let held: HeldFile | undefined = new HeldFile(this.path, this.lease, this)
      let recovered = wasCleared
      try {
        yield* held.create(io, record)
      } catch (error) {
        // Some systems give the same refusal for a directory that is in the way.
        if (codeOf(error) !== 'EEXIST' && !(platform().isPassing(error) && (yield* io.lstat(this.path))))
          throw error
        const state = yield* this.look(io)
        if (state === 'held') return null
        held = undefined
        recovered = true
        // Removing a directory cannot harm a successor's file.
        if (state === 'stale' && this.found?.isDirectory)
          wasCleared = (yield* tolerate(io.rmdir(this.path), 'ENOTDIR')) === true
        else if (state === 'stale') held = yield* this.#takeOver(io, record)
      }
      if (held) {
        // After this no earlier claim can replace our file. If one has, the file is given up.
        let isOurs = false
        try {
          const readers = yield* this.stopClaims(io)
          isOurs = yield* held.verify(io)
          if (isOurs) return { held, recovered, readers }
        } finally {
          if (!isOurs) yield* quietly(held.abandon(io))
        }
      }
      yield* stepAside(io, round)
    }
    return null
  }

  *look(io: Io): Steps<'free' | 'held' | 'stale'> {
    const found = yield* readLockFile(io, this.path)
    this.found = found
    if (!found) return 'free'
    if (!this.isStale(yield* holderState(found, io, this.side.clock(io)))) return 'held'
    // A holder that released and then exited is dead too, but its file is no longer the one in the way.
    const again = yield* readLockFile(io, this.path)
    return !again ? 'free' : again.text === found.text ? 'stale' : 'held'
  }

  /** Deletes every claim but `spared`, and gives the readers that the same listing showed. */
  *stopClaims(io: Io, spared?: Entry): Steps<Entry[]> {
    const readers: Entry[] = []
    for (const entry of yield* this.side.list(io, 'claim', 'reader')) {
      if (entry.kind === 'reader') readers.push(entry)
      else if (entry.name !== spared?.name) yield* evict(io, entry)
    }
    return readers
  }

  *#takeOver(io: Io, record: string, isLinked = false): Steps<HeldFile | undefined> {
    const { side, path } = this
    const claim = newEntry(side.path, 'claim', this.lease)
    const held = new HeldFile(isLinked ? throughLink(claim) : claim.path, this.lease, this)
    let [isMade, isTaken] = [false, false]
    try {
      if (isLinked) yield* side.add(io, () => io.symlink('..', claim.path))
      yield* isLinked ? held.create(io, record) : side.add(io, () => held.create(io, record))
      isMade = true
      yield* this.stopClaims(io, claim)
      isTaken = (yield* this.look(io)) === 'stale' && (yield* this.#replaceWith(io, held.path))
      return isTaken ? held : undefined
    } catch (error) {
      if (isLinked && codeOf(error) === 'ENOENT') return undefined
      if (isLinked || codeOf(error) !== 'EXDEV') throw error
    } finally {
      // A network disk can carry out a rename and still report that it failed.
      if (isTaken || (isMade && !io.local && (yield* quietly(held.verify(io, path))))) held.path = path
      if (isTaken) yield* quietly(side.sweepRemains(io))
      else if (isMade) yield* quietly(held.remove(io, held.path === path))
      if (isLinked) yield* discard(io, claim.path)
      yield* side.tidy(io)
    }
    return yield* this.#takeOver(io, record, true)
  }

  *#replaceWith(io: Io, claim: string): Steps<boolean> {
    const { replacesOpenFiles } = platform()
    // Such a system replaces no file that is read-only either.
    if (!replacesOpenFiles) yield* quietly(io.chmod(this.path, 0o644))
    let replaced = false
    try {
      replaced = yield* io.rename(claim, this.path)
      return replaced
    } catch (error) {
      if (platform().isPassing(error)) return false
      throw codeOf(error) === 'EPERM'
        ? explain(error, `The lock is stale. ${SHARED_DIRECTORY_ADVICE}`)
        : error
    } finally {
      // An empty file that stayed writable would be taken for another program's.
      if (!replacesOpenFiles && !replaced) yield* quietly(io.chmod(this.path, 0o444))
    }
  }
}
