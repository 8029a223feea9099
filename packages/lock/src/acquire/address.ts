import {
  absolute,
  aName,
  check,
  type Io,
  locate,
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
  /** Whether the lock file's directory exists. */
  hasDirectory?: boolean
  /** The lock that the caller asked for, where this one only gives it a turn inside a hold of that. */
  standsFor?: string
}

export function listTargets(target: LockTarget): readonly PathLike[] {
  if (!Array.isArray(target)) return [target as PathLike]
  return target.length > 0 ? target : refuse('target', 'a path, or an array of at least one', target)
}

/** The locks that these targets stand for, each once, in the order in which everyone takes them. */
export function* addressesOf(targets: readonly PathLike[], settings: Settings): Steps<Address[]> {
  if (!settings.backend.supports.files) {
    for (const target of targets) check('target', target, aName)
    return inOrder(targets.map((target) => ({ key: settings.name ?? String(target) })))
  }
  const paths = targets.map((target) => absolute(target, 'target'))
  const places: Place[] = []
  if (!settings.lockPath) for (const path of paths) places.push(yield* locate(path, settings.sync))
  return yield* addressesAt(places, settings)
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
  return inOrder(
    places.map(({ path, io, hasDirectory }) => ({ key: sidecar(path, '', '.lock'), io, hasDirectory })),
  )
}

function inOrder(addresses: Address[]): Address[] {
  if (addresses.length === 1) return addresses
  return [...new Map(addresses.map((each) => [each.key, each])).values()].sort((a, b) =>
    a.key < b.key ? -1 : 1,
  )
}
