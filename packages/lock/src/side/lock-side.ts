import type { Stats } from 'node:fs'
import {
  DEFAULT_LEASE_MS,
  type DiskClock,
  discard,
  type Entry,
  EntryDirectory,
  evict,
  type Io,
  isOver,
  newEntry,
  quietly,
  readText,
  type Steps,
  sidecar,
} from '@x/core'
import type { Holder } from '../backend.js'
import { foreignError } from '../errors.js'
import { HeldFile } from './held-file.js'
import { holderState, ownerState } from './holder-state.js'
import { LONGEST_RECORD, parseRecord } from './record.js'

/**
 * A bid for a lock's path, a shared hold, the label of a shared kernel lock, one of N permits, a waiter's ticket,
 * alone or shared, the socket on which a holder shows that it is alive, and a file whose removal others await.
 */
export const KINDS = [
  'claim',
  'reader',
  'note',
  'permit',
  'ticket',
  'sharedticket',
  'socket',
  'signal',
] as const
export type EntryKind = (typeof KINDS)[number]

/** `<lock>.d`, where everything about a lock is kept but its exclusive holder. */
export class LockSide extends EntryDirectory<EntryKind> {
  readonly path: string

  constructor(
    readonly lockPath: string,
    suffix = '.d',
  ) {
    super()
    this.path = sidecar(lockPath, '', suffix)
  }

  // biome-ignore lint/correctness/useYield: a stage needs more calls to decide
  protected *vet(_: Io, found: Stats): Steps<void> {
    if (!found.isDirectory()) throw foreignError(this.path, "not a lock's side directory")
  }

  /** Adds an entry that holds a record, and is kept open. */
  *register(io: Io, entry: Entry, record: string): Steps<HeldFile> {
    const held = new HeldFile(entry.path, entry.lease)
    yield* this.add(io, () => held.create(io, record))
    // At once, since a holder may go straight into a blocking `git stash -u` or `npm pack`.
    yield* this.hide(io)
    return held
  }

  *withdraw(io: Io, held: HeldFile): Steps<void> {
    yield* held.remove(io)
    yield* this.tidy(io)
  }

  /** The disk's time: the mtime of a file made just now. As a claim, it is swept up if we are killed. */
  clock(io: Io): DiskClock {
    return () => this.#now(io)
  }

  /** Removes the entries that nobody holds, and gives the rest. */
  *sweep<Some extends Entry>(io: Io, entries: Some[], judge = holderState): Steps<Some[]> {
    const left: Some[] = []
    for (const entry of entries) {
      if (isOver(yield* judge(entry, io, this.clock(io)))) yield* evict(io, entry)
      else left.push(entry)
    }
    if (left.length < entries.length) yield* quietly(this.sweepRemains(io))
    return left
  }

  /** Call it after a dead holder's files have gone: until then, its socket may be the proof of its death. */
  *sweepRemains(io: Io): Steps<void> {
    for (const entry of yield* this.list(io, 'signal', 'socket'))
      if (isOver(yield* ownerState(entry, io))) yield* evict(io, entry)
  }

  /** Who holds these entries. Changes nothing. */
  *holders(io: Io, entries: Entry[]): Steps<Holder[]> {
    const holders: Holder[] = []
    for (const entry of entries) {
      if (isOver(yield* holderState(entry, io))) continue
      holders.push((yield* holderIn(io, entry)) ?? { pid: entry.owner?.pid, mode: 'shared' })
    }
    return holders
  }

  *#now(io: Io): Steps<number> {
    const { path } = newEntry(this.path, 'claim', DEFAULT_LEASE_MS)
    const fd = yield* this.add(io, () => io.open(path, 'wx', 0o444))
    try {
      return (yield* io.fstat(fd)).mtimeMs
    } finally {
      yield* io.close(fd)
      yield* discard(io, path)
      yield* this.tidy(io)
    }
  }
}

/** What the entry's record says, if it has one. */
export function* holderIn(io: Io, entry: Entry): Steps<Holder | undefined> {
  return parseRecord((yield* quietly(readText(io, entry.path, LONGEST_RECORD))) ?? '')?.holder
}
