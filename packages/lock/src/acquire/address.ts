import {
  absolute,
  aName,
  check,
  type Io,
  locate,
  locateAll,
  type PathLike,
  type Place,
  refuse,
  type Steps,
  sidecar,
} from '@x/core'
import type { Settings } from './options.js'

/** What to lock: a path or a name, or several to hold together. */
export type LockTarget = PathLike | readonly PathLike[]

/** One lock. `io` is there exactly if the backend has files. */
export interface Address {
  key: string
  io?: Io
  /** Whether the lock file's directory exists. Left out where making it is the caller's business. */
  hasDirectory?: boolean
  /** The lock that the caller asked for, where this one only gives it a turn inside a hold of that. */
  standsFor?: string
}

/** The locks that a target stands for, each once, in the order in which everyone takes them. */
export function* addressesOf(target: LockTarget, settings: Settings): Steps<Address[]> {
  const targets: readonly PathLike[] = Array.isArray(target) ? target : [target]
  if (targets.length === 0) refuse('target', 'a path, or an array of at least one', target)
  if (!settings.backend.supports.files) {
    for (const each of targets) check('target', each, aName)
    return inOrder(targets.map((each) => ({ key: settings.name ?? String(each) })))
  }
  const paths: string[] = []
  for (const each of targets) paths.push(absolute(each, 'target'))
  return yield* addressesAt(settings.lockPath ? [] : yield* locateAll(paths, settings.sync), settings)
}

/** The same, for files that have been located already. */
export function* addressesAt(places: Place[], { backend, lockPath, name, sync }: Settings): Steps<Address[]> {
  if (!backend.supports.files) {
    const expected = `given with the ${backend.name} backend, as paths differ between hosts`
    return [{ key: name ?? refuse('Lock option "name"', expected, name, places[0]?.path) }]
  }
  if (lockPath) {
    const { path, io, hasDirectory } = yield* locate(absolute(lockPath, 'Option "lockPath"'), sync, false)
    return [{ key: path, io, hasDirectory }]
  }
  const addresses: Address[] = []
  for (const { path, io, hasDirectory } of places)
    addresses.push({ key: sidecar(path, '', '.lock'), io, hasDirectory })
  return addresses.length > 1 ? inOrder(addresses) : addresses
}

export function inOrder(addresses: Address[]): Address[] {
  const unique = new Map(addresses.map((each) => [each.key, each]))
  return [...unique.values()].sort((a, b) => (a.key < b.key ? -1 : 1))
}
