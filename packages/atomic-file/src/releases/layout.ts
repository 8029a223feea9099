import {
  createFile,
  type Io,
  inside,
  locate,
  paths,
  platform,
  readText,
  type Steps,
  systemError,
  tolerate,
  wallClock,
} from '@x/core'

/** The 1 is the layout's version. */
const NAME = 'r1-\\d{8}T\\d{6}Z-[0-9a-f]{16}'
const RELEASE = new RegExp(`^${NAME}$`)
const SIDECAR = new RegExp(`^\\.(${NAME})\\.(next|gone|label|lock|lock\\.d|kept-([1-9]\\d{0,14}))$`)

const POINTER = new RegExp(`^x-release 1 (${NAME})\\r?\\n?$`)
const LONGEST_BYTES = 4096

/** Spares a release that is no longer current. The higher its place, the later it was replaced. */
export interface Keeper {
  name: string
  place: number
}

export interface Listing {
  /** Every release of which there is any trace. */
  names: Set<string>
  /** The highest place first. */
  keepers: Keeper[]
  /** The releases that have been set aside for deletion. */
  gone: string[]
}

export function isReleaseName(name: string): boolean {
  return RELEASE.test(name)
}

/** A name that has never been used, and sorts by the time its build began. */
export function newReleaseName(): string {
  const [second, ms] = new Date(wallClock()).toISOString().replace(/[-:Z]/g, '').split('.')
  return `r1-${second}Z-${ms}${process.getBuiltinModule('node:crypto').randomBytes(7).toString('hex').slice(1)}`
}

/** To the second. */
export function timeOf(name: string): Date {
  return new Date(name.replace(/^r1-(....)(..)(..)T(..)(..)(..)Z.*/, '$1-$2-$3T$4:$5:$6Z'))
}

/**
 * A directory of releases. Whatever has another name is not ours, and is never touched.
 *
 * - `current`: a link to a release. That is a relative symlink or, where one cannot be switched, a file.
 * - `NAME`: a release, or a build.
 * - `.NAME.next`: a build's link, made before its directory. It is renamed to `current`, or deleted.
 * - `.NAME.lock`, `.NAME.lock.d`: shared by pins, and taken alone to remove the release.
 * - `.NAME.label`: the label of a finished build.
 * - `.NAME.kept-N`: a keeper.
 * - `.NAME.gone`: a release that is being deleted.
 * - `.publish.lock`, `.publish.lock.d`: held for a switch, and for choosing what to remove.
 */
export class Releases {
  readonly current: string
  readonly publishLock: string

  private constructor(
    readonly path: string,
    readonly io: Io,
    readonly hasDirectory: boolean,
  ) {
    this.current = inside(path, 'current')
    this.publishLock = inside(path, '.publish.lock')
  }

  /** Resolves an absolute path, and creates nothing. */
  static *at(path: string, sync: boolean): Steps<Releases> {
    const current = yield* locate(inside(path, 'current'), sync, false)
    return new Releases(paths.dirname(current.path), current.io, current.hasDirectory)
  }

  directory(name: string): string {
    return inside(this.path, name)
  }

  sidecar(name: string, kind: 'next' | 'gone' | 'label' | 'lock' | `kept-${number}`): string {
    return inside(this.path, `.${name}.${kind}`)
  }

  *has(name: string): Steps<boolean> {
    return (yield* this.io.lstat(this.directory(name)))?.isDirectory() ?? false
  }

  /** The current release's name; `undefined` before the first. Refuses a `current` that is not ours. */
  *readCurrent(): Steps<string | undefined> {
    const found = yield* this.io.lstat(this.current)
    if (!found) return undefined
    if (!found.isSymbolicLink()) {
      const text = found.isFile() ? yield* readText(this.io, this.current, LONGEST_BYTES) : undefined
      const name = POINTER.exec(text ?? '')?.[1]
      if (name) return name
      throw this.foreign(found.isDirectory() ? 'a real directory' : 'a file')
    }
    const link = yield* tolerate(this.io.readlink(this.current), 'ENOENT')
    if (link === undefined) return undefined
    const name = paths.basename(link)
    if (isReleaseName(name) && paths.resolve(this.path, link) === this.directory(name)) return name
    throw this.foreign('a symlink to something else, or to a release of a later layout')
  }

  /** Makes the link of the build `name`, which leads to the release `to`. */
  *createLink(name: string, to: string, durable: boolean): Steps<void> {
    const path = this.sidecar(name, 'next')
    yield* platform().switchesLinks
      ? this.io.symlink(to, path)
      : createFile(this.io, path, `x-release 1 ${to}\n`, durable)
  }

  /** Afterwards the link can no longer become `current`. False if it was gone. */
  removeLink(name: string): Steps<boolean> {
    return platform().evict(this.io, this.sidecar(name, 'next'))
  }

  readLabel(name: string): Steps<string | undefined> {
    return readText(this.io, this.sidecar(name, 'label'), LONGEST_BYTES)
  }

  *list(): Steps<Listing> {
    const listing: Listing = { names: new Set(), keepers: [], gone: [] }
    for (const entry of yield* this.io.readdir(this.path)) {
      const [, name = entry, kind, place] = SIDECAR.exec(entry) ?? []
      if (!isReleaseName(name)) continue
      if (kind === 'gone') listing.gone.push(name)
      else listing.names.add(name)
      if (place) listing.keepers.push({ name, place: Number(place) })
    }
    listing.keepers.sort((a, b) => b.place - a.place)
    return listing
  }

  private foreign(what: string): Error {
    const problem = `should be a symlink to a release, but is ${what}, so it was left alone.`
    return systemError('ERELEASEFOREIGN', this.current, `${problem} Move it, or use another directory.`)
  }
}
