import { codeOf, quietly, type Steps } from '@x/core'
import { syncDirectory } from '../commit/directory.js'
import type { Releases } from './layout.js'
import { holdersOf, lockAt, whileHeld } from './locks.js'
import { removeTree } from './tree.js'

/** Long enough to outwait the unfinished lock file of a cleanup that was killed. */
const PATIENCE_MS = 1000

/**
 * Removes what killed and failed publishes left, and releases whose last pin has gone. Never fails: what
 * stays is tried again by the next publish.
 */
export function* clearUp(releases: Releases, durable: boolean): Steps<void> {
  try {
    // A lock would create the directory.
    if (!(yield* releases.io.lstat(releases.path))) return
    const lock = yield* lockAt(releases, releases.publishLock)
    yield* whileHeld(lock, setAsideUnused(releases, durable))
  } catch (error) {
    const listing = isFull(error) ? yield* quietly(releases.list()) : undefined
    for (const name of listing?.names ?? []) yield* quietly(discardBuild(releases, name))
  }
  yield* deleteSetAside(releases)
}

/** Under the publish lock: sets aside each release that is neither current, kept nor pinned. */
export function* setAsideUnused(releases: Releases, durable: boolean, keep = Infinity): Steps<void> {
  const current = yield* releases.readCurrent()
  const { names, keepers } = yield* releases.list()
  const kept = new Set<string>()
  for (const { name, place } of keepers) {
    if (name !== current && !kept.has(name) && kept.size < keep) kept.add(name)
    else yield* releases.io.unlink(releases.sidecar(name, `kept-${place}`))
  }
  for (const name of names) {
    if (name === current || kept.has(name)) continue
    try {
      yield* setAsideUnlessPinned(releases, name, durable)
    } catch (error) {
      if (isFull(error)) yield* quietly(discardBuild(releases, name))
    }
  }
}

/** Needs no lock, so that a large tree holds up no other publish. */
export function* deleteSetAside(releases: Releases): Steps<void> {
  const listing = yield* quietly(releases.list())
  for (const name of listing?.gone ?? []) yield* quietly(removeTree(releases.sidecar(name, 'gone')))
}

function* setAsideUnlessPinned(releases: Releases, name: string, durable: boolean): Steps<void> {
  const lockPath = releases.sidecar(name, 'lock')
  const holders = yield* holdersOf(releases, name)
  if (holders.some((holder) => holder.mode === 'shared')) return
  const lock = yield* lockAt(releases, lockPath, { timeout: holders.length > 0 ? PATIENCE_MS : 0 })
  yield* whileHeld(lock, setAside(releases, name, durable))
}

/**
 * A lease can run out under a paused builder or under us, so this does not trust the locks. A build makes
 * its link before its directory; with the directory seen and the link gone, a release that is not current
 * never will be.
 */
function* setAside(releases: Releases, name: string, durable: boolean): Steps<void> {
  const { io } = releases
  const exists = yield* releases.has(name)
  const unpublished = yield* releases.removeLink(name)
  if ((yield* releases.readCurrent()) === name) return
  yield* io.unlink(releases.sidecar(name, 'label'))
  if (!exists) return
  // Whoever switched away from it may have been killed before syncing that.
  if (durable && !unpublished) yield* syncDirectory(io, releases.path)
  yield* io.rename(releases.directory(name), releases.sidecar(name, 'gone'))
}

/**
 * Deletes a build that nobody pins and that was never published. It takes no lock, as a build that has
 * filled the disk leaves no room for one: whoever deletes the link knows that there will be no switch.
 */
export function* discardBuild(releases: Releases, name: string): Steps<void> {
  if ((yield* holdersOf(releases, name)).length > 0 || !(yield* releases.removeLink(name))) return
  yield* removeTree(releases.directory(name))
}

function isFull(error: unknown): boolean {
  return codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT'
}
