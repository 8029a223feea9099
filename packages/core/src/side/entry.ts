import { LONGEST_LEASE_MS, type OwnedFile } from '../owner/owned-file.js'
import { nonce, type Owner, parseOwner, self } from '../owner/owner.js'
import { inside } from '../paths.js'

/**
 * A file in a side directory, named `KIND.1.NUMBER.LEASE.OWNER.NONCE`, where 1 is the format's version.
 * The name says all that matters, so an entry is complete the moment it exists.
 */
export class Entry<Kind extends string = string> implements OwnedFile {
  private constructor(
    /** The directory that it is in. */
    readonly side: string,
    readonly name: string,
    readonly kind: Kind,
    /** A ticket's place, or a permit's limit; otherwise 0. */
    readonly number: number,
    readonly lease: number,
    private readonly token: string,
  ) {}

  /** A new name, owned by this thread. */
  static mine<Kind extends string>(directory: string, kind: Kind, lease: number, number = 0): Entry<Kind> {
    const { token } = self()
    return new Entry(
      directory,
      `${kind}.1.${number}.${lease}.${token}.${nonce()}`,
      kind,
      number,
      lease,
      token,
    )
  }

  /** The entries among these names. Anything else is not ours, and is never touched. */
  static parse<Kind extends string>(
    directory: string,
    names: string[],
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

  get path(): string {
    return inside(this.side, this.name)
  }

  get owner(): Owner | undefined {
    return parseOwner(this.token)
  }

  get isMine(): boolean {
    return this.token === self().token
  }

  /** The entry that differs from this one only in kind, and perhaps in directory. */
  sibling<Other extends string>(kind: Other, directory = this.side): Entry<Other> {
    return new Entry(
      directory,
      kind + this.name.slice(this.kind.length),
      kind,
      this.number,
      this.lease,
      this.token,
    )
  }
}

const NAME = /^[a-z]+\.1\.(\d{1,15})\.([1-9]\d{0,9})\.((?:[0-9a-z]{1,41}-){5}\d{1,20})\.[0-9a-z]{1,32}$/
