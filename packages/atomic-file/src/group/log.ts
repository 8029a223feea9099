// What the members of a group know of each other: a file to which each only appends.
//
// A record is `\nOFFSET KIND AUTHOR FIELDS;`, where OFFSET is how long its author saw the log. One that decides
// something counts only if it stands at that offset, so of two that cross, one is void and its author can tell.
// That makes the log safe where the lock fails. A record that a kill has cut short has no `;`.
import { INLINE_BYTES, type Io, quietly, type Steps } from '@x/core'

const RECORD = /\n(\d+) (\w+) ([^;\n]*);/g
/** Groups are on local disks, where a read of this size never waits, so all logs can share one buffer. */
let piece: Buffer | undefined

export class GroupLog {
  /**
   * - open: it takes drafts, each made from the one before.
   * - sealed: it takes no more, and `lander` has set out to commit the last.
   * - landed: the file holds that. flushed: durably.
   * - changed, failed: it will never land, as the file is no longer its base, or as no member could commit it.
   */
  state: 'open' | 'sealed' | 'landed' | 'flushed' | 'changed' | 'failed' = 'open'
  /** The version that the first draft was made from, and when. Contents are in base64. */
  base: { stamp: string; since: number; content: string } | undefined
  draft: string | undefined
  /** The members' guards, the founder's first. */
  readonly members: string[] = []
  /** Those who have joined or sealed, and have not failed since. */
  readonly able = new Set<string>()
  lander: string | undefined
  seals = 0
  /** By author: the stamps of the staged files that may have been renamed over the file. */
  readonly staged = new Map<string, string>()
  /** How much of it has been read. */
  length = 0
  private unparsed = ''
  private lastCounted = new Map<string, number>()

  constructor(
    private readonly io: Io,
    readonly fd: number,
    /** The name under which this process writes. */
    readonly author: string,
  ) {}

  get isUndecided(): boolean {
    return this.state === 'open' || this.state === 'sealed'
  }

  *refresh(): Steps<true> {
    piece ??= Buffer.allocUnsafe(INLINE_BYTES)
    for (let count = INLINE_BYTES; count === INLINE_BYTES; ) {
      count = yield* this.io.readSome(this.fd, piece, 0, INLINE_BYTES, this.length)
      const text = this.unparsed + piece.toString('latin1', 0, count)
      const start = this.length - this.unparsed.length
      let parsed = 0
      for (const { 0: whole, 1: offset, 2: kind = '', 3: fields = '', index } of text.matchAll(RECORD)) {
        this.#apply(kind, fields.split(' '), Number(offset) === start + index ? start + index : undefined)
        parsed = index + whole.length
      }
      this.unparsed = text.slice(parsed)
      this.length += count
    }
    return true
  }

  /** For a record that only tells a fact. False if it could not be written. */
  *note(kind: 'join' | 'fail' | 'landed' | 'flushed'): Steps<boolean> {
    const record = Buffer.from(`\n${this.length} ${kind} ${this.author};`)
    return (yield* quietly(this.#append(record))) === true
  }

  /** Appends a record that decides something, and says whether it counts. It does not if the log has grown. */
  *decide(
    kind: 'base' | 'draft' | 'seal' | 'stage' | 'changed' | 'failed',
    ...fields: unknown[]
  ): Steps<boolean> {
    const offset = this.length
    yield* this.#append(Buffer.from(`\n${offset} ${kind} ${[this.author, ...fields].join(' ')};`, 'latin1'))
    yield* this.refresh()
    return this.lastCounted.get(this.author) === offset
  }

  *#append(record: Buffer): Steps<true> {
    for (let done = 0; done < record.length; )
      done += yield* this.io.writeSome(this.fd, record, done, record.length - done, null)
    return true
  }

  #apply(kind: string, [author = '', first = '', second = '', third = '']: string[], offset?: number): void {
    if (kind === 'join' || kind === 'base') {
      this.members.push(author)
      this.able.add(author)
    } else if (kind === 'fail') {
      this.able.delete(author)
      this.staged.delete(author)
    } else if (kind === 'flushed' || (kind === 'landed' && this.state !== 'flushed')) this.state = kind
    if (offset === undefined || !this.isUndecided || (kind === 'draft' && this.state !== 'open')) return
    this.lastCounted.set(author, offset)
    if (kind === 'base') this.base = { stamp: first, since: Number(second), content: third }
    else if (kind === 'draft') this.draft = first
    else if (kind === 'stage') this.staged.set(author, first)
    else if (kind === 'changed' || kind === 'failed') this.state = kind
    else if (kind === 'seal') {
      this.state = 'sealed'
      this.lander = author
      this.able.add(author)
      this.seals++
    }
  }
}
