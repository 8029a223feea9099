import {
  absolute,
  aCount,
  aFunction,
  check,
  checkOptions,
  createFile,
  type PathLike,
  quietly,
  type Rule,
  runAsync,
  type Steps,
  settle,
  systemError,
} from '@x/core'
import { aLabel } from '@x/lock/internal'
import { createDirectory, syncDirectory } from '../commit/directory.js'
import { markCommitted, withPath } from '../commit/errors.js'
import { anySignal } from '../signals.js'
import { clearUp, deleteSetAside, discardBuild, setAsideUnused } from './cleanup.js'
import { newReleaseName, Releases } from './layout.js'
import { lockAt, pin, whileHeld } from './locks.js'
import { keepCurrent, lostError, RELEASE_RULES, type ReleaseOptions, switchTo } from './switch.js'
import { syncTree } from './tree.js'

export interface PublishOptions extends ReleaseOptions {
  /** How many earlier releases stay without a pin, besides the current one. 0 by default. */
  keep?: number | undefined
  /** What `listReleases` shows, and `rollbackDirectory` takes: a version, or a commit. */
  label?: string | undefined
}

export interface BuildContext {
  /** Aborts if the call's own signal does, or the build loses its pin. Nothing will be published then. */
  readonly signal: AbortSignal
}

export interface PublishResult {
  /** The new release's real path, which the build was given. */
  path: string
}

type Build = (directory: string, context: BuildContext) => unknown

const RULES: Record<keyof PublishOptions, Rule> = { ...RELEASE_RULES, keep: aCount, label: aLabel }

/**
 * Has `build` fill a new release under `path`, syncs it, and points `<path>/current` at it in one step.
 * Then removes the releases that are neither kept nor pinned. A build that fails publishes nothing.
 */
export function publishDirectory(
  path: PathLike,
  build: Build,
  options?: PublishOptions,
): Promise<PublishResult> {
  return runAsync(publishing(path, build, options))
}

function* publishing(path: PathLike, build: Build, options: PublishOptions = {}): Steps<PublishResult> {
  const root = absolute(path)
  check('build', build, aFunction, root)
  checkOptions(options, RULES, root)
  options.signal?.throwIfAborted()
  return yield* new Publication(yield* Releases.at(root, false), options).run(build)
}

/**
 * One new release.
 *
 * - building: it is pinned, and has its link. Whoever finds it unpinned deletes the link, and then it.
 * - switched: its link has become `current`. Every error from here on is marked `committed`.
 */
class Publication {
  private readonly name = newReleaseName()
  private switched = false
  private readonly keep: number
  private readonly durable: boolean
  private readonly label: string | undefined
  private readonly signal: AbortSignal | undefined

  constructor(
    private readonly releases: Releases,
    options: PublishOptions,
  ) {
    ;({ keep: this.keep = 0, fsync: this.durable = true, label: this.label, signal: this.signal } = options)
  }

  *run(build: Build): Steps<PublishResult> {
    const { releases, name, durable } = this
    // Refuses a foreign `current` before a long build, and not after it.
    yield* releases.readCurrent()
    try {
      if (releases.hasDirectory) yield* clearUp(releases, durable)
      else yield* createDirectory(releases.io, releases.path, 0o777, durable)
      const held = yield* pin(releases, name, 'build')
      yield* whileHeld(held, this.buildAndSwitch(build, held.signal))
    } catch (error) {
      if (this.switched) throw markCommitted(withPath(error, releases.path))
      yield* clearUp(releases, durable)
      // Whatever made the publish fail may have stopped that cleanup too.
      yield* quietly(discardBuild(releases, name))
      throw withPath(error, releases.path)
    }
    yield* deleteSetAside(releases)
    return { path: releases.directory(name) }
  }

  private *buildAndSwitch(build: Build, lost: AbortSignal): Steps<void> {
    const { releases, name, durable, label } = this
    const { io } = releases
    const directory = releases.directory(name)
    yield* releases.createLink(name, name, durable)
    yield* io.mkdir(directory, 0o777)
    const { signal, unlink } = anySignal([lost, this.signal])
    try {
      yield* settle(build(directory, { signal: signal as AbortSignal }))
    } finally {
      unlink()
    }
    this.signal?.throwIfAborted()
    if (!(yield* io.lstat(releases.sidecar(name, 'next')))) throw lostError(directory)
    if (!(yield* releases.has(name))) {
      throw systemError('ENOENT', directory, 'is no longer a directory. The build must leave one there.')
    }
    if (durable) yield* syncTree(directory)
    if (label) yield* createFile(io, releases.sidecar(name, 'label'), label, durable)
    if (durable) yield* syncDirectory(io, releases.path)
    yield* whileHeld(
      yield* lockAt(releases, releases.publishLock, { signal: this.signal }),
      this.switchOver(),
    )
  }

  private *switchOver(): Steps<void> {
    const { releases, name, keep, durable, signal } = this
    signal?.throwIfAborted()
    if (keep > 0) yield* keepCurrent(releases)
    yield* switchTo(releases, name, name)
    this.switched = true
    if (durable) yield* syncDirectory(releases.io, releases.path)
    yield* quietly(setAsideUnused(releases, durable, keep))
  }
}
