import { nonce, type Owner, parseOwner, self } from '../owner/owner.js'
import { LONGEST_LEASE_MS, type OwnedFile } from '../owner/state.js'
import { inside } from '../paths.js'

/**
 * A file in an entry directory, named `KIND.1.NUMBER.LEASE.OWNER.NONCE`, where 1 is the format's version.
 * The name says all that matters, so an entry is complete the moment it exists.
 */
export class Entry<Kind extends string = string> implements OwnedFile {
  readonly path: string

  constructor(
    /** The directory that it is in. */
    readonly side: string,
    readonly name: string,
    readonly kind: Kind,
    /** A ticket's place, or a permit's limit; mostly 0. */
    readonly number: number,
    readonly lease: number,
    private readonly token: string,
  ) {
    this.path = inside(side, name)
  }

  get owner(): Owner | undefined {
    return parseOwner(this.token)
  }

  get isMine(): boolean {
    return this.token === self().token
  }

  /** The entry that differs from this one only in kind, and perhaps in directory. */
  sibling<Other extends string>(kind: Other, directory = this.side): Entry<Other> {
    const name = kind + this.name.slice(this.kind.length)
    return new Entry(directory, name, kind, this.number, this.lease, this.token)
  }
}

/** A new name, owned by this thread. `mark` ends its nonce. */
export function newEntry<Kind extends string>(
  directory: string,
  kind: Kind,
  lease: number,
  number = 0,
  mark = '',
): Entry<Kind> {
  const { token } = self()
  return new Entry(
    directory,
    `${kind}.1.${number}.${lease}.${token}.${nonce()}${mark}`,
    kind,
    number,
    lease,
    token,
  )
}

const NAME = /^[a-z]+\.1\.(\d{1,15})\.([1-9]\d{0,9})\.((?:[0-9a-z]{1,41}-){5}\d{1,20})\.[0-9a-z]{1,32}$/

/** The entries of these kinds among these names. Anything else is not ours, and is never touched. */
export function parseEntries<Kind extends string>(
  directory: string,
  names: readonly string[],
  kinds: readonly Kind[],
): Entry<Kind>[] {
  const entries: Entry<Kind>[] = []
  for (const name of names) {
    const kind = name.slice(0, name.indexOf('.')) as Kind
    const match = kinds.includes(kind) && NAME.exec(name)
    if (!match || Number(match[2]) > LONGEST_LEASE_MS) continue
    entries.push(new Entry(directory, name, kind, Number(match[1]), Number(match[2]), match[3] as string))
  }
  return entries
}
