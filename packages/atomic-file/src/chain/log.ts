// What the members of a chain know of each other: a file to which each only appends.
//
// A record is `\nOFFSET KIND FIELDS;`, where OFFSET is how long its author saw the log. One that decides
// something counts only if it stands at that offset, so of two that cross, one is void and its author can
// tell. That makes the log safe where the lock fails. A record that a kill has cut short has no `;`.
import { fs, INLINE_BYTES, type Io, nonce, type Steps, tolerate } from '@x/core'

/** Why a chain was given up, as the code of its members' errors. */
export interface Drop {
  code: string
  /** False if a member may have landed it, and another program has replaced the file since. */
  isCertain: boolean
}

const RECORD = /\n(\d+) (\w+) ([^;\n]*);/g
/** Chains are on local disks, where a read of this size never waits, so all logs can share one buffer. */
let piece: Buffer | undefined
const { O_RDWR, O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW = 0 } = fs.constants

export class ChainLog {
  /**
   * - open: it takes drafts, each made from the one before.
   * - sealed: someone is about to rename the last draft over the file, or has.
   * - landed: the file holds it. synced: durably.
   * - dropped: it never will be renamed, for the reason in `drop`.
   */
  state: 'open' | 'sealed' | 'landed' | 'synced' | 'dropped' = 'open'
  drop: Drop | undefined
  /** The version that the first draft was made from, and when that was. */
  base: { stamp: string; since: number; bytes: string } | undefined
  /** The stamps of the staged files with which members have set out to land it. */
  readonly seals: string[] = []
  /** The owners of the drafts. */
  readonly members: string[] = []
  /** The lock's holder, while its callback is at work on the last draft. */
  working: string | undefined
  /** How much of it has been read. */
  length = 0
  #draft = ''
  #unparsed = ''
  #counted = new Set<string>()

  private constructor(
    private readonly io: Io,
    private readonly fd: number,
  ) {}

  static *create(io: Io, path: string): Steps<ChainLog> {
    return new ChainLog(io, yield* io.open(path, O_RDWR | O_APPEND | O_CREAT | O_EXCL, 0o600))
  }

  static *open(io: Io, path: string): Steps<ChainLog | undefined> {
    const fd = yield* tolerate(io.open(path, O_RDWR | O_APPEND | O_NOFOLLOW), 'ENOENT')
    return fd === undefined ? undefined : new ChainLog(io, fd)
  }

  get draft(): Buffer {
    return Buffer.from(this.#draft, 'base64')
  }

  get isUndecided(): boolean {
    return this.state === 'open' || this.state === 'sealed'
  }

  *refresh(): Steps<void> {
    piece ??= Buffer.allocUnsafe(INLINE_BYTES)
    let text = this.#unparsed
    const start = this.length - text.length
    for (let count = INLINE_BYTES; count === INLINE_BYTES; this.length += count) {
      count = yield* this.io.read(this.fd, piece, this.length)
      text += piece.toString('latin1', 0, count)
    }
    let parsed = 0
    for (const { 0: whole, 1: offset, 2: kind = '', 3: fields = '', index } of text.matchAll(RECORD)) {
      this.#apply(kind, fields.split(' '), Number(offset) === start + index)
      parsed = index + whole.length
    }
    this.#unparsed = text.slice(parsed)
  }

  /** For a record that only tells a fact. */
  note(kind: 'working' | 'landed' | 'synced', field = ''): Steps<void> {
    return this.io.write(this.fd, Buffer.from(`\n${this.length} ${kind} ${field};`), 'end')
  }

  /** Appends a record that decides something, and says whether it counts. It does not if the log has grown. */
  *decide(kind: 'base' | 'draft' | 'seal' | 'drop', ...fields: (string | number)[]): Steps<boolean> {
    const id = nonce()
    yield* this.io.write(this.fd, Buffer.from(`\n${this.length} ${kind} ${id} ${fields.join(' ')};`), 'end')
    yield* this.refresh()
    return this.#counted.has(id)
  }

  close(): Steps<void> {
    return this.io.close(this.fd)
  }

  #apply(kind: string, [id = '', first = '', second = '', third = '']: string[], isInPlace: boolean): void {
    if (kind === 'synced' || (kind === 'landed' && this.state !== 'synced')) this.state = kind
    if (!isInPlace || !this.isUndecided) return
    this.#counted.add(id)
    if (kind === 'working') this.working = id
    else if (kind === 'base') this.base = { stamp: first, since: Number(second), bytes: third }
    else if (kind === 'draft') {
      this.members.push(first)
      this.#draft = second
      this.working = undefined
    } else if (kind === 'seal') {
      this.seals.push(first)
      this.state = 'sealed'
    } else if (kind === 'drop') {
      this.drop = { code: first, isCertain: second === 'certain' }
      this.state = 'dropped'
    }
  }
}
