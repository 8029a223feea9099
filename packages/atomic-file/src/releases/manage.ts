// Listing releases, going back to one, and removing old ones.
import {
  absolute,
  aCount,
  aName,
  checkOptions,
  type PathLike,
  quietly,
  type Rule,
  runAsync,
  type Steps,
  systemError,
} from '@x/core'
import type { Holder } from '@x/lock'
import { syncDirectory } from '../commit/directory.js'
import { markCommitted, withPath } from '../commit/errors.js'
import { deleteSetAside, setAsideUnused } from './cleanup.js'
import { newReleaseName, Releases, timeOf } from './layout.js'
import { holdersOf, lockAt, pin, whileHeld } from './locks.js'
import { keepCurrent, RELEASE_RULES, type ReleaseOptions, switchTo } from './switch.js'

export interface Release {
  name: string
  /** Its real path. Only a pin keeps it there. */
  path: string
  label: string | undefined
  /** When its build began, to the second. */
  created: Date
  current: boolean
  /** It stays without a pin, by option `keep` or after a rollback. */
  kept: boolean
  pins: Holder[]
}

export interface RollbackOptions extends ReleaseOptions {
  /** A release's name or path, or a label, which means the newest that has it. By default, the one before. */
  to?: string | undefined
}

export interface PruneOptions extends ReleaseOptions {
  /** How many earlier releases stay without a pin, besides the current one. 0 by default. */
  keep?: number | undefined
}

export interface PruneResult {
  /** The names of the releases that are gone. */
  removed: string[]
}

const ROLLBACK_RULES: Record<keyof RollbackOptions, Rule> = { ...RELEASE_RULES, to: aName }
const PRUNE_RULES: Record<keyof PruneOptions, Rule> = { ...RELEASE_RULES, keep: aCount }

/** The releases under `path`, newest first, without builds that are under way. Takes no lock. */
export function listReleases(path: PathLike): Promise<Release[]> {
  return runAsync(listing(path))
}

/** Makes an earlier release current again, in one step. The outgoing one is kept, and none is removed. */
export function rollbackDirectory(path: PathLike, options?: RollbackOptions): Promise<Release> {
  return runAsync(rollingBack(path, options))
}

/** Removes the releases that are neither current, kept nor pinned, and what killed builds left. */
export function pruneReleases(path: PathLike, options?: PruneOptions): Promise<PruneResult> {
  return runAsync(pruning(path, options))
}

function* listing(path: PathLike): Steps<Release[]> {
  return yield* describeAll(yield* Releases.at(absolute(path), false))
}

function* describeAll(releases: Releases): Steps<Release[]> {
  const current = yield* releases.readCurrent()
  const { names, keepers } = yield* releases.list()
  const kept = new Set(keepers.map(({ name }) => name))
  const found: Release[] = []
  for (const name of [...names].sort().reverse()) {
    if (!(yield* releases.has(name)) || (yield* releases.io.lstat(releases.sidecar(name, 'next')))) continue
    found.push({
      name,
      path: releases.directory(name),
      label: yield* releases.readLabel(name),
      created: timeOf(name),
      current: name === current,
      kept: name !== current && kept.has(name),
      pins: (yield* holdersOf(releases, name)).filter(({ mode }) => mode === 'shared'),
    })
  }
  return found
}

function* underPublishLock<T>(releases: Releases, { signal }: ReleaseOptions, work: Steps<T>): Steps<T> {
  try {
    return yield* whileHeld(yield* lockAt(releases, releases.publishLock, { signal }), work)
  } catch (error) {
    throw withPath(error, releases.path)
  }
}

function* rollingBack(path: PathLike, options: RollbackOptions = {}): Steps<Release> {
  const root = absolute(path)
  checkOptions(options, ROLLBACK_RULES, root)
  const releases = yield* Releases.at(root, false)
  if (!releases.hasDirectory) throw missingError(releases, options.to)
  return yield* underPublishLock(releases, options, rollBack(releases, options))
}

function* rollBack(releases: Releases, { to, signal, fsync = true }: RollbackOptions): Steps<Release> {
  const release = yield* choose(releases, to)
  if (release.current) return release
  signal?.throwIfAborted()
  yield* whileHeld(yield* pin(releases, release.name, 'rollback'), switchBack(releases, release, fsync))
  return { ...release, current: true, kept: false }
}

function* switchBack(releases: Releases, { name }: Release, durable: boolean): Steps<void> {
  if (!(yield* releases.has(name))) throw missingError(releases, name)
  // Under the release's own name, a link that a kill left would mark it as an unfinished build.
  const link = newReleaseName()
  try {
    yield* releases.createLink(link, name, durable)
    yield* keepCurrent(releases)
    yield* switchTo(releases, link, name)
  } finally {
    yield* quietly(releases.removeLink(link))
  }
  try {
    if (durable) yield* syncDirectory(releases.io, releases.path)
  } catch (error) {
    throw markCommitted(error)
  }
}

/** By default: of those built before the current one, the last to be current. So each rollback goes further back. */
function* choose(releases: Releases, to: string | undefined): Steps<Release> {
  // One that nothing vouches for may be a killed build, which a killed cleanup had begun to remove.
  const whole = (yield* describeAll(releases)).filter(
    ({ current, kept, label, pins }) => current || kept || label || pins.length > 0,
  )
  const current = whole.find((release) => release.current)
  const earlier = whole.filter(({ name }) => !current || name < current.name)
  const last = (yield* releases.list()).keepers.find((keeper) =>
    earlier.some(({ name }) => name === keeper.name),
  )
  const chosen =
    to === undefined
      ? earlier.find(({ name }) => !last || name === last.name)
      : whole.find(({ name, path, label }) => [name, path, label].includes(to))
  if (!chosen) throw missingError(releases, to)
  return chosen
}

function missingError({ path }: Releases, to: string | undefined): Error {
  const problem =
    to === undefined ? 'has kept no earlier release' : `has kept no release named or labelled "${to}"`
  return systemError('ENOENT', path, `${problem}. Publish with option "keep" to be able to go back.`)
}

function* pruning(path: PathLike, options: PruneOptions = {}): Steps<PruneResult> {
  const root = absolute(path)
  checkOptions(options, PRUNE_RULES, root)
  const releases = yield* Releases.at(root, false)
  if (!releases.hasDirectory) return { removed: [] }
  const removed = yield* underPublishLock(releases, options, setAside(releases, options))
  yield* deleteSetAside(releases)
  return { removed }
}

function* setAside(releases: Releases, { keep = 0, fsync = true }: PruneOptions): Steps<string[]> {
  const before = yield* describeAll(releases)
  yield* setAsideUnused(releases, fsync, keep)
  const removed: string[] = []
  for (const { name } of before) if (!(yield* releases.has(name))) removed.push(name)
  return removed
}
