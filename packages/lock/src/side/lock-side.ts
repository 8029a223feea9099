import type { Stats } from 'node:fs'
import {
  DEFAULT_LEASE_MS,
  Entry,
  evict,
  HeldFile,
  type Io,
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
 * A bid for a lock's path, a shared hold, the label of a shared kernel lock, one of N permits, and a
 * waiter's ticket, alone or shared.
 */
export type EntryKind = 'claim' | 'reader' | 'note' | 'permit' | 'ticket' | 'sharedticket'

/** `<lock>.d`, where everything about a lock is kept but its exclusive holder. */
export class LockSide extends SideDirectory {
  constructor(lockPath: string) {
    super(sidecar(lockPath, '', '.d'))
  }

  // biome-ignore lint/correctness/useYield: other side directories need more calls to decide
  protected *vet(_: Io, found: Stats): Steps<void> {
    if (!found.isDirectory()) throw foreignError(this.path, "not a lock's side directory")
  }

  *list<Kind extends EntryKind>(io: Io, ...kinds: Kind[]): Steps<Entry<Kind>[]> {
    return Entry.parse(this.path, yield* this.names(io), kinds)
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
    return held
  }

  *withdraw(io: Io, held: HeldFile): Steps<void> {
    yield* held.remove(io)
    yield* this.tidy(io)
  }

  stateOf(io: Io, file: OwnedFile): Steps<OwnerState> {
    return stateOf(file, io, () => this.now(io))
  }

  /** Removes the entries whose owners are over, and gives the rest. */
  *survivors(io: Io, entries: Entry<EntryKind>[]): Steps<Entry<EntryKind>[]> {
    const left: Entry<EntryKind>[] = []
    for (const entry of entries) {
      if (isOver(yield* this.stateOf(io, entry))) yield* evict(io, entry)
      else left.push(entry)
    }
    return left
  }

  /** Who holds these entries. Changes nothing. */
  *holders(io: Io, entries: Entry<EntryKind>[]): Steps<Holder[]> {
    const holders: Holder[] = []
    for (const entry of entries) {
      if (isOver(yield* stateOf(entry, io, ownClock))) continue
      const record = parseRecord((yield* quietly(io.readText(entry.path, LONGEST_RECORD))) ?? '')
      holders.push(record?.holder ?? { pid: entry.owner?.pid, mode: 'shared' })
    }
    return holders
  }

  /** The disk's time: the mtime of a file made just now. As a claim, it is swept up if we are killed. */
  private *now(io: Io): Steps<number> {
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
