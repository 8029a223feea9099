import {
  aBoolean,
  absolute,
  aFunction,
  anInteger,
  check,
  checkOptions,
  type PathLike,
  platform,
  quietly,
  type Rule,
  runAsync,
  type Steps,
  settle,
  systemError,
} from '@x/core'
import { LockError } from '@x/lock'
import { createDirectory, syncDirectory } from '../commit/directory.js'
import { markCommitted, withPath } from '../commit/errors.js'
import { isInDoubt } from '../commit/replace.js'
import { clearUp, deleteSetAside, discardBuild, setAsideUnused } from './cleanup.js'
import { newReleaseName, Releases } from './layout.js'
import { lockAt, pin, whileHeld } from './locks.js'
import { syncTree } from './tree.js'

export interface PublishOptions {
  /** How many earlier releases stay without a pin, besides the current one. 0 by default. */
  keep?: number
  /** With `false` the switch is still atomic, but a power cut can lose it or leave the release damaged. */
  fsync?: boolean
}

export interface PublishResult {
  /** The new release's real path, which the build was given. */
  path: string
}

type Build = (directory: string) => unknown

const RULES: Record<keyof PublishOptions, Rule> = { keep: anInteger(0), fsync: aBoolean }

/**
 * Has `build` fill a new release under `path`, syncs it, and points `<path>/current` at it in one step.
 * Then removes the releases that are neither kept nor pinned. A build that fails publishes nothing.
 */
export function publishDirectory(
  path: PathLike,
  build: (directory: string) => unknown,
  options?: PublishOptions,
): Promise<PublishResult> {
  return runAsync(publishing(path, build, options))
}

function* publishing(path: PathLike, build: Build, options: PublishOptions = {}): Steps<PublishResult> {
  const root = absolute(path)
  check('build', build, aFunction, root)
  checkOptions(options, RULES, root)
  if (!platform().switchesLinks) {
    throw systemError('ENOTSUP', root, 'cannot be switched in one step on Windows. Publish under WSL.')
  }
  const { keep = 0, fsync: durable = true } = options
  const releases = yield* Releases.at(root, false)
  return yield* new Publication(releases, keep, durable).run(build)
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

  constructor(
    private readonly releases: Releases,
    private readonly keep: number,
    private readonly durable: boolean,
  ) {}

  *run(build: Build): Steps<PublishResult> {
    const { releases, name, durable } = this
    // Refuses a foreign `current` before a long build, and not after it.
    yield* releases.readCurrent()
    try {
      if (releases.hasDirectory) yield* clearUp(releases, durable)
      else yield* createDirectory(releases.io, releases.path, 0o777, durable)
      yield* whileHeld(yield* pin(releases, name, 'build'), this.buildAndSwitch(build))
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

  private *buildAndSwitch(build: Build): Steps<void> {
    const { releases, name } = this
    const { io } = releases
    const directory = releases.directory(name)
    yield* io.symlink(name, releases.sidecar(name, 'next'))
    yield* io.mkdir(directory, 0o777)
    yield* settle(build(directory))
    if (!(yield* io.lstat(releases.sidecar(name, 'next')))) throw this.lostError()
    if (!(yield* releases.has(name))) {
      throw systemError('ENOENT', directory, 'is no longer a directory. The build must leave one there.')
    }
    if (this.durable) {
      yield* syncTree(directory)
      yield* syncDirectory(io, releases.path)
    }
    yield* whileHeld(yield* lockAt(releases, releases.publishLock), this.switchOver())
  }

  private *switchOver(): Steps<void> {
    const { releases, keep, durable } = this
    const { io } = releases
    const outgoing = yield* releases.readCurrent()
    // Before the switch, so that no cleanup finds it neither current nor kept.
    if (outgoing && keep > 0) {
      const place = ((yield* releases.list()).keepers[0]?.place ?? 0) + 1
      yield* io.close(yield* io.open(releases.sidecar(outgoing, `kept-${place}`), 'wx', 0o644))
    }
    yield* this.renameLink()
    this.switched = true
    if (durable) yield* syncDirectory(io, releases.path)
    yield* quietly(setAsideUnused(releases, durable, keep))
  }

  private *renameLink(): Steps<void> {
    const { releases, name } = this
    const { io } = releases
    try {
      if (yield* io.rename(releases.sidecar(name, 'next'), releases.current)) return
    } catch (error) {
      throw isInDoubt(io, error) ? markCommitted(error, 'unknown') : error
    }
    if (io.local) throw this.lostError()
    // NFS repeats a request whose answer went astray, and the repeat of a rename finds no source.
    const current = yield* quietly(releases.readCurrent())
    if (current !== name) throw markCommitted(this.lostError(), 'unknown')
  }

  private lostError(): LockError {
    const directory = this.releases.directory(this.name)
    const problem = `The build in ${directory} lost its pin, and another publish took it for abandoned.`
    return new LockError('ELOCKLOST', directory, `${problem} Build again, without blocking the event loop.`)
  }
}
