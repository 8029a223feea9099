import type { Stats } from 'node:fs'
import { codeOf, systemError } from './errors.js'
import { type Io, ioFor, NOT_PERMITTED } from './io.js'
import { against, inside, NAME_MAX, paths } from './paths.js'
import { platform } from './platform/index.js'
import { euid, isGranted, isRefusal } from './probe.js'
import { shared } from './registry.js'
import { quietly, runAsync, type Steps, tolerate } from './steps.js'
import { clock, dueTurn } from './time.js'

/** Where a file really is, or would be. */
export interface Place {
  /** Absolute, and free of symlinks. */
  path: string
  /** Operations on the disk that holds its directory. */
  io: Io
  /** Whether its directory exists. */
  hasDirectory: boolean
  /** The way to it led through a name for a file that is open, such as /dev/stdout. */
  isDescriptor?: boolean | undefined
}

export const STICKY = 0o1000
const MOST_LINKS = 40

/** Mounts and links change, so whether a directory is local is asked again after this long. */
const REMEMBER_MS = 2000
const MOST_REMEMBERED = 1000
const disks = new Map<string, { local: boolean; until: number }>()

/** The latest search, while it is under way. */
const latest = shared<{ key?: string; found?: Promise<Place[]> | undefined }>('search', {})

/** As `locateAll`, for one path. */
export function* locate(path: string, sync: boolean, follow = true): Steps<Place> {
  return (yield* locateAll([path], sync, follow))[0] as Place
}

/**
 * Resolves absolute paths through every symlink, dangling ones too, and creates nothing. With `follow` false, a
 * link in the last position is left. Async calls end in call order, since any two names may lead to one file, and
 * those that are made together for the same paths share one search.
 */
export function* locateAll(all: readonly string[], sync: boolean, follow = true): Steps<Place[]> {
  if (sync) return yield* search(all, sync, follow)
  const key = `${follow}${all.join('\0')}`
  if (!latest.found || latest.key !== key) {
    latest.found = runAsync(search(all, sync, follow, latest.found))
    latest.key = key
  }
  const { found } = latest
  try {
    return (yield found) as Place[]
  } finally {
    if (latest.found === found) latest.found = undefined
  }
}

function* search(
  all: readonly string[],
  sync: boolean,
  follow: boolean,
  earlier?: Promise<unknown>,
): Steps<Place[]> {
  if (!sync) yield dueTurn() ?? Promise.resolve()
  const places: Place[] = []
  try {
    for (const path of all) {
      const place = yield* resolve(path, sync, follow, { links: 0 })
      // Bytes that are not UTF-8 come back as U+FFFD, which would name some other file.
      if (place.path.includes('\uFFFD') && !path.includes('\uFFFD'))
        throw systemError('EILSEQ', path, 'leads through a name that is not UTF-8. Rename that.')
      places.push(place)
    }
    return places
  } finally {
    if (earlier) yield Promise.allSettled([earlier])
  }
}

function* resolve(path: string, sync: boolean, follow: boolean, seen: { links: number }): Steps<Place> {
  const parent = paths.dirname(path)
  const name = paths.basename(path)
  // Windows would call such a file missing.
  if (name.length > NAME_MAX)
    throw systemError('ENAMETOOLONG', path, `has a name of over ${NAME_MAX} characters.`)
  let directory: string
  let io: Io
  let hasDirectory = true
  try {
    const known = disks.get(parent)
    io = ioFor(sync, known && clock() < known.until ? known.local : yield* isLocal(parent, sync))
    directory = yield* io.realpath(parent)
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' || parent === path) throw error
    ;({ path: directory, io } = yield* resolve(parent, sync, true, seen))
    hasDirectory = false
  }
  if (name === '.' || name === '..') return yield* resolve(paths.join(directory, name), sync, follow, seen)

  const real = inside(directory, name)
  const stats = follow ? yield* io.lstat(real) : undefined
  const isDescriptor = platform().descriptors?.test(directory)
  if (!stats?.isSymbolicLink()) {
    const stored = stats && platform().foldsNames ? yield* asStored(io, real) : real
    return { path: stored, io, hasDirectory, isDescriptor }
  }
  if (++seen.links > MOST_LINKS)
    throw systemError('ELOOP', path, 'leads through a loop of symlinks. Remove one of them.')
  if (isPlanted(stats, yield* io.lstat(directory)))
    throw systemError('EACCES', real, "is another user's symlink in a sticky directory. Use your own.")
  const link = yield* tolerate(io.readlink(real), 'ENOENT', 'EINVAL')
  const place = yield* resolve(link === undefined ? real : against(directory, link), sync, true, seen)
  return isDescriptor ? { ...place, isDescriptor } : place
}

/** The question could hang on a network disk, so an async caller asks it in the thread pool. */
function* isLocal(directory: string, sync: boolean): Steps<boolean> {
  let local = false
  try {
    if (isGranted({ name: 'sys', kind: 'statfs' }))
      local = yield* platform().isLocal(ioFor(sync, false), directory)
  } catch (error) {
    // Where the question may not be asked, what is safe on a network disk is safe on any.
    if (!isRefusal(error) && !NOT_PERMITTED.includes(codeOf(error) ?? '')) throw error
  }
  if (disks.size >= MOST_REMEMBERED) disks.clear()
  disks.set(directory, { local, until: clock() + REMEMBER_MS })
  return local
}

/** The spelling that an existing file has on the disk, so that all of its spellings share one lock. */
function* asStored(io: Io, path: string): Steps<string> {
  const stored = yield* quietly(io.realpath(path))
  // A file that is being replaced is reported wherever the system keeps deleted ones.
  return stored && paths.dirname(stored) === paths.dirname(path) ? stored : path
}

/** Whether an entry of a sticky directory, such as /tmp, belongs to neither us nor the directory's owner. */
export function isPlanted(entry: Stats, directory: Stats | undefined): boolean {
  if (!directory || !(directory.mode & STICKY)) return false
  return entry.uid !== directory.uid && entry.uid !== euid()
}
