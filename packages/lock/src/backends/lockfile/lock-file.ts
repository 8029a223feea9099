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
} from '@x/core'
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
  readers: Entry<'reader'>[]
}

/**
 * The exclusive part of the default backend: a file created with O_EXCL.
 *
 * A stale file is never removed, since two waiters could each remove it and both go on. It is replaced,
 * by renaming a claim over it. Whoever would change the lock's holder first deletes all other claims,
 * so a judgement that has gone out of date fails at its rename.
 */
export class LockFile {
  readonly path: string
  readonly side: LockSide
  /** What the last look found, and made of its holder. */
  found: (FoundLock & { state: OwnerState }) | undefined
  readonly #lease: number

  constructor(path: string, lease: number, side = new LockSide(path)) {
    this.path = path
    this.side = side
    this.#lease = lease
  }

  /** `null` if someone holds it. */
  *take(io: Io, record: Buffer): Steps<Taken | null> {
    for (let round = 0; round < MOST_ROUNDS; round++) {
      let held = yield* this.#create(io, record)
      const recovered = !held
      if (!held) {
        const state = yield* this.look(io)
        if (state === 'held') return null
        if (state === 'stale') held = yield* this.#takeOver(io, record)
      }
      const readers = held && (yield* this.#confirm(io, held))
      if (held && readers) return { held, recovered, readers }
      yield* stepAside(io, round)
    }
    return null
  }

  *look(io: Io): Steps<'free' | 'held' | 'stale'> {
    const found = yield* readLockFile(io, this.path)
    this.found = found && { ...found, state: yield* this.side.stateOf(io, found) }
    if (!this.found) return 'free'
    if (!this.isStale(this.found.state)) return 'held'
    // A holder that released and then exited is dead too, but its file is no longer the one in the way.
    const again = yield* readLockFile(io, this.path)
    if (!again) return 'free'
    return again.text === this.found.text ? 'stale' : 'held'
  }

  /** Whether a holder in this state may be replaced. */
  protected isStale(state: OwnerState): boolean {
    return isOver(state)
  }

  *#create(io: Io, record: Buffer): Steps<HeldFile | undefined> {
    let fd: number
    try {
      fd = yield* HeldFile.open(io, this.path)
    } catch (error) {
      // Some systems give the same refusal for a directory that is in the way.
      if (codeOf(error) === 'EEXIST' || (platform().isPassing(error) && (yield* io.lstat(this.path))))
        return undefined
      throw error
    }
    const held = new HeldFile(this.path, fd, this.#lease, (io) => this.#sweepClaims(io))
    yield* held.fill(io, record)
    return held
  }

  *#takeOver(io: Io, record: Buffer): Steps<HeldFile | undefined> {
    const { side, path } = this
    const claim = Entry.mine(side.path, 'claim', this.#lease)
    const held = yield* side.register(io, claim, record, (io) => this.#sweepClaims(io))
    let taken = false
    try {
      yield* this.#sweepClaims(io, claim)
      taken = (yield* this.look(io)) === 'stale' && (yield* this.#replaceWith(io, claim))
      return taken ? held : undefined
    } finally {
      // A network disk can carry out a rename and still report that it failed.
      if (taken || (!io.local && (yield* quietly(held.isInPlace(io, path))))) held.path = path
      if (taken) yield* quietly(side.sweepSockets(io))
      else yield* quietly(held.path === path ? held.forfeit(io) : held.remove(io))
      yield* side.tidy(io)
    }
  }

  *#replaceWith(io: Io, claim: Entry): Steps<boolean> {
    const { replacesOpenFiles } = platform()
    // Such a system replaces no file that is read-only either.
    if (!replacesOpenFiles) yield* quietly(io.chmod(this.path, 0o644))
    let replaced = false
    try {
      replaced = yield* io.rename(claim.path, this.path)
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

  /** After this no earlier claim can replace our file. `undefined`, with the file given up, if one has. */
  *#confirm(io: Io, held: HeldFile): Steps<Entry<'reader'>[] | undefined> {
    let readers: Entry<'reader'>[] | undefined
    try {
      const found = yield* this.#sweepClaims(io)
      if (yield* held.verify(io)) readers = found
      return readers
    } finally {
      if (!readers) yield* quietly(held.abandon(io))
    }
  }

  /** Deletes every claim but `spared`, and gives the readers that the same listing showed. */
  *#sweepClaims(io: Io, spared?: Entry): Steps<Entry<'reader'>[]> {
    const readers: Entry<'reader'>[] = []
    for (const entry of yield* this.side.list(io, 'claim', 'reader')) {
      if (entry.kind === 'reader') readers.push(entry as Entry<'reader'>)
      else if (entry.name !== spared?.name) yield* evict(io, entry)
    }
    return readers
  }
}
