/// <reference lib="esnext.disposable" preserve="true" />
import {
  absolute,
  aPath,
  badArgument,
  checkOptions,
  codeOf,
  explain,
  locate,
  type PathLike,
  paths,
  quietly,
  type Rule,
  runAsync,
  runSync,
  type Steps,
  systemError,
} from '@x/core'
import { aLabel, type Handle } from '@x/lock/internal'
import { withPath } from '../commit/errors.js'
import { isReleaseName, Releases } from './layout.js'
import { pin } from './locks.js'

export interface PinOptions {
  /** Pins the release that holds this file, such as `import.meta.url`, and not the current one. */
  containing?: PathLike | undefined
  /** Says who needs the release. Any user of the machine can read it. */
  label?: string | undefined
}

interface HeldPin extends Disposable, AsyncDisposable {
  /** The release's real path. It stays whole until the pin is released or this thread ends. */
  readonly path: string
  /** Aborts, with an `ELOCKLOST` error, if the pin is lost. */
  readonly signal: AbortSignal
}

export interface Pin extends HeldPin {
  /** Calling it again does nothing. */
  release(): Promise<void>
}

export interface PinSync extends HeldPin {
  /** Calling it again does nothing. */
  release(): void
}

const RULES: Record<keyof PinOptions, Rule> = { containing: aPath, label: aLabel }

/** Keeps the current release under `path` from being removed. A pin keeps no process alive. */
export function pinDirectory(path: PathLike, options?: PinOptions): Promise<Pin> {
  return runAsync(pinning(path, options, false)) as Promise<Pin>
}

export function pinDirectorySync(path: PathLike, options?: PinOptions): PinSync {
  return runSync(pinning(path, options, true))
}

function* pinning(path: PathLike, options: PinOptions | undefined, sync: boolean): Steps<PinSync> {
  const root = absolute(path)
  checkOptions(options, RULES, root)
  const { containing, label } = options ?? {}
  const file = containing === undefined ? undefined : fileOf(containing)
  const releases = yield* Releases.at(root, sync)
  const choose = (): Steps<string> => (file ? nameContaining(releases, file) : nameOfCurrent(releases))

  for (;;) {
    const name = yield* choose()
    const directory = releases.directory(name)
    if (!releases.hasDirectory) throw removedError(directory)
    const lock = yield* pinExplained(releases, name, label)
    let pinned = false
    try {
      // Only what is read under the pin counts: until then, a cleanup could take the release.
      if ((yield* choose()) !== name) continue
      if (!(yield* releases.has(name))) throw removedError(directory)
      pinned = true
      return pinOn(directory, lock)
    } finally {
      if (!pinned) yield* quietly(lock.end(sync))
    }
  }
}

/** `import.meta.url` is a URL in a string. */
function fileOf(containing: PathLike): string {
  const isUrl = typeof containing === 'string' && containing.startsWith('file://')
  return absolute(isUrl ? new URL(containing) : containing, 'Option "containing"')
}

function* nameOfCurrent(releases: Releases): Steps<string> {
  const name = yield* releases.readCurrent()
  if (name) return name
  throw systemError('ENOENT', releases.current, 'does not exist. Publish a release first.')
}

function* nameContaining(releases: Releases, file: string): Steps<string> {
  const nameIn = (path: string): string => paths.relative(releases.path, path).split(paths.sep)[0] ?? ''
  // As spelled first: a file of the release may be a symlink that leads out of it.
  if (isReleaseName(nameIn(file))) return nameIn(file)
  const name = nameIn((yield* locate(file, releases.io.sync)).path)
  if (isReleaseName(name)) return name
  throw badArgument(`Option "containing" must be inside a release of ${releases.path}; got ${file}`, file)
}

function* pinExplained(releases: Releases, name: string, label: string | undefined): Steps<Handle> {
  try {
    return yield* pin(releases, name, label)
  } catch (error) {
    const refused = codeOf(error) === 'EACCES' || codeOf(error) === 'EROFS'
    if (refused) explain(error, `A pin is a file, so ${releases.path} must be writable for you.`)
    throw withPath(error, releases.path)
  }
}

function removedError(directory: string): Error {
  const advice = 'Start from the current release, or publish a new one.'
  return systemError('ENOENT', directory, `was removed before it could be pinned. ${advice}`)
}

function pinOn(path: string, lock: Handle): PinSync {
  return {
    path,
    get signal() {
      return lock.signal
    },
    release: lock.release,
    [Symbol.dispose]: () => lock[Symbol.dispose](),
    [Symbol.asyncDispose]: () => lock[Symbol.asyncDispose](),
  }
}
