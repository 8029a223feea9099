import type { Stats } from 'node:fs'
import {
  DEFAULT_LEASE_MS,
  Entry,
  evict,
  HeldFile,
  holderState,
  type Io,
  inside,
  isOver,
  type OwnedFile,
  type OwnerState,
  ownClock,
  quietly,
  retryOnce,
  SideDirectory,
  type Steps,
  sidecar,
  stateOf,
} from '@x/core'
import type { Holder } from '../backend.js'
import { foreignError } from '../errors.js'
import { LONGEST_RECORD, parseRecord } from './record.js'

/**
 * A bid for a lock's path, a shared hold, the label of a shared kernel lock, one of N permits, a waiter's
 * ticket, alone or shared, and the socket on which a holder shows that it is alive.
 */
export const KINDS = ['claim', 'reader', 'note', 'permit', 'ticket', 'sharedticket', 'socket'] as const
export type EntryKind = (typeof KINDS)[number]

/** A reader's entry that only keeps others out while writers pass the lock among themselves. */
export const isBaton = ({ kind, number }: Entry): boolean => kind === 'reader' && number > 0

const IGNORE = '.gitignore'
const IGNORE_ALL = '*\n'

/** `<lock>.d`, where everything about a lock is kept but its exclusive holder. */
export class LockSide extends SideDirectory {
  readonly lockPath: string
  /** Whether any look has found the directory. */
  wasSeen = false
  #hadEntries = false

  constructor(lockPath: string, suffix = '.d') {
    super(sidecar(lockPath, '', suffix))
    this.lockPath = lockPath
  }

  // biome-ignore lint/correctness/useYield: other side directories need more calls to decide
  protected *vet(_: Io, found: Stats): Steps<void> {
    if (!found.isDirectory()) throw foreignError(this.path, "not a lock's side directory")
    this.wasSeen = true
  }

  *list<Kind extends EntryKind>(io: Io, ...kinds: Kind[]): Steps<Entry<Kind>[]> {
    // A directory that was in use at the last look has been vetted, and is likely to be there still.
    const names = (this.#hadEntries && (yield* quietly(io.readdir(this.path)))) || (yield* this.names(io))
    this.#hadEntries = names.length > 0
    return Entry.parse(this.path, names, kinds)
  }

  /** Adds an entry that holds a record, and is kept open. */
  *register(io: Io, entry: Entry, record: Buffer, disarm?: (io: Io) => Steps<unknown>): Steps<HeldFile> {
    const fd = yield* this.add(io, () => HeldFile.open(io, entry.path))
    const held = new HeldFile(entry.path, fd, entry.lease, disarm)
    try {
      yield* held.fill(io, record)
    } catch (error) {
      yield* this.tidy(io)
      throw error
    }
    // At once, since a holder may go straight into a blocking `git stash -u` or `npm pack`.
    const isBrief = entry.kind === 'claim' || isBaton(entry)
    if (!isBrief) yield* this.hide(io)
    return held
  }

  *withdraw(io: Io, held: HeldFile): Steps<void> {
    yield* held.remove(io)
    yield* this.tidy(io)
  }

  /** Makes git and npm pass over the directory, which must exist. It never fails. */
  hide(io: Io): Steps<void> {
    return quietly(this.#hide(io))
  }

  /** Removes the directory if it holds nothing but its `.gitignore`, and says whether it is gone. */
  override *tidy(io: Io): Steps<boolean> {
    const ignore = inside(this.path, IGNORE)
    for (let round = 0; round < 5; round++) {
      const found = yield* quietly(retryOnce(() => io.lstat(ignore)))
      if (!found || found.size > IGNORE_ALL.length) return yield* super.tidy(io)
      if (!(yield* quietly(retryOnce(() => this.#unhideIfEmpty(io, ignore))))) break
      if (yield* super.tidy(io)) return true
      // Someone has come in, who may have seen the file and relies on it.
      yield* this.hide(io)
    }
    return false
  }

  /** The state of a lock file, or of an entry that is kept open. */
  stateOf(io: Io, file: OwnedFile): Steps<OwnerState> {
    return holderState(file, io, () => this.#now(io))
  }

  /** Removes the entries that nobody holds, and gives the rest. */
  *survivors<Kind extends EntryKind>(
    io: Io,
    entries: Entry<Kind>[],
    judge = holderState,
  ): Steps<Entry<Kind>[]> {
    const left: Entry<Kind>[] = []
    for (const entry of entries) {
      if (isOver(yield* judge(entry, io, () => this.#now(io)))) yield* evict(io, entry)
      else left.push(entry)
    }
    if (left.length < entries.length) yield* quietly(this.sweepSockets(io))
    return left
  }

  /** Call it after a dead holder's files have gone: until then, its socket may be the proof of its death. */
  *sweepSockets(io: Io): Steps<void> {
    for (const socket of yield* this.list(io, 'socket')) {
      if (isOver(yield* stateOf(socket, io, ownClock))) yield* evict(io, socket)
    }
  }

  /** Who holds these entries. Changes nothing. */
  *holders(io: Io, entries: Entry<EntryKind>[]): Steps<Holder[]> {
    const holders: Holder[] = []
    for (const entry of entries) {
      if (isOver(yield* holderState(entry, io, ownClock))) continue
      holders.push((yield* this.holderOf(io, entry)) ?? { pid: entry.owner?.pid, mode: 'shared' })
    }
    return holders
  }

  /** What the entry's record says, if it has one. */
  *holderOf(io: Io, entry: Entry): Steps<Holder | undefined> {
    return parseRecord((yield* quietly(io.readText(entry.path, LONGEST_RECORD))) ?? '')?.holder
  }

  *#hide(io: Io): Steps<void> {
    const path = inside(this.path, IGNORE)
    const found = yield* io.lstat(path)
    if (found?.size) return
    // Its writer was killed, or will write to no effect.
    if (found) yield* io.unlink(path)
    const fd = yield* io.open(path, 'wx', 0o644)
    yield* quietly(io.write(fd, Buffer.from(IGNORE_ALL), 0))
    yield* io.close(fd)
  }

  *#unhideIfEmpty(io: Io, ignore: string): Steps<boolean> {
    const isEmpty = (yield* this.exists(io)) && (yield* io.readdir(this.path)).length <= 1
    if (isEmpty) yield* io.unlink(ignore)
    return isEmpty
  }

  /** The disk's time: the mtime of a file made just now. As a claim, it is swept up if we are killed. */
  *#now(io: Io): Steps<number> {
    const { path } = Entry.mine(this.path, 'claim', DEFAULT_LEASE_MS)
    const fd = yield* this.add(io, () => HeldFile.open(io, path))
    try {
      return (yield* io.fstat(fd)).mtimeMs
    } finally {
      yield* io.close(fd)
      yield* quietly(retryOnce(() => io.unlink(path)))
      yield* this.tidy(io)
    }
  }
}
