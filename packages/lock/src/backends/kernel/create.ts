import type { Stats } from 'node:fs'
import {
  codeOf,
  DEFAULT_LEASE_MS,
  euid,
  type Io,
  NOT_PERMITTED,
  newEntry,
  paths,
  quietly,
  type Steps,
  tolerate,
} from '@x/core'
import { LockSide } from '../../side/lock-side.js'
import { refuseReaders } from '../mixing.js'

/**
 * Makes an empty lock file, unless someone else is first. It stays for good, so it takes its directory's
 * owner, group and mode: whoever may write there can lock it, whoever came first.
 */
export function* createLockFile(io: Io, path: string): Steps<void> {
  // Looking first keeps a refused caller from leaving a file in the default backend's way.
  yield* refuseReaders(io, path)
  const parent = yield* io.lstat(paths.dirname(path))
  const isPrivate = !parent || euid() === undefined || (parent.uid === euid() && !(parent.mode & 0o022))
  if (!isPrivate && (yield* createAside(io, path, parent))) return
  const fd = yield* tolerate(io.open(path, 'wx', modeIn(parent)), 'EEXIST')
  if (fd !== undefined) yield* handOver(io, fd, parent)
}

/**
 * Links the file into place once it is ready, so that a creator who is killed locks nobody out. False on
 * a disk without hard links, and in a sandbox that refuses them between directories.
 */
function* createAside(io: Io, path: string, parent: Stats): Steps<boolean> {
  const side = new LockSide(path)
  const claim = newEntry(side.path, 'claim', DEFAULT_LEASE_MS)
  const fd = yield* side.add(io, () => io.open(claim.path, 'wx', modeIn(parent)))
  try {
    yield* handOver(io, fd, parent)
    yield* tolerate(io.link(claim.path, path), 'EEXIST', 'ENOENT')
    return true
  } catch (error) {
    if ([...NOT_PERMITTED, 'EXDEV'].includes(codeOf(error) ?? '')) return false
    throw error
  } finally {
    yield* quietly(io.unlink(claim.path))
    yield* side.tidy(io)
  }
}

function modeIn(parent: Stats | undefined): number {
  return ((parent?.mode ?? 0) & 0o666) | 0o600
}

/** Closes the file. */
function* handOver(io: Io, fd: number, parent: Stats | undefined): Steps<void> {
  try {
    if (!parent || euid() === undefined) return
    yield* tolerate(io.fchown(fd, euid() === 0 ? parent.uid : -1, parent.gid), ...NOT_PERMITTED)
    yield* tolerate(io.fchmod(fd, modeIn(parent)), ...NOT_PERMITTED)
  } finally {
    yield* io.close(fd)
  }
}
