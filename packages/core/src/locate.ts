import type { Stats } from 'node:fs'
import { isLocal } from './disk.js'
import { codeOf, systemError } from './errors.js'
import { Io } from './io.js'
import { against, inside, NAME_MAX, paths } from './paths.js'
import { platform } from './platform/index.js'
import { euid } from './probe.js'
import { quietly, type Steps, tolerate } from './steps.js'
import { giveToSudoUser } from './sudo.js'
import { yieldToEventLoop } from './time.js'
import { Turns } from './turns.js'

/** Where a file really is, or would be. */
export interface Place {
  /** Absolute, and free of symlinks. */
  path: string
  /** Operations on the disk that holds its directory. */
  io: Io
  /** Whether its directory exists. */
  hasDirectory: boolean
}

const MOST_LINKS = 40
export const STICKY = 0o1000
const locating = new Turns<string>()

/**
 * Resolves an absolute path through every symlink, dangling ones too, and creates nothing. With
 * `follow` false, a link in the last position is left. Async calls for one path end in call order.
 */
export function* locate(path: string, sync: boolean, follow = true): Steps<Place> {
  const pass = sync ? undefined : yield* locating.take(path)
  try {
    if (!sync) yield* yieldToEventLoop()
    const place = yield* resolve(path, sync, follow, { links: 0 })
    // Bytes that are not UTF-8 come back as U+FFFD, which would name some other file.
    if (place.path.includes('\uFFFD') && !path.includes('\uFFFD')) {
      throw systemError(
        'EILSEQ',
        path,
        'leads through a name that is not UTF-8. Rename that file or directory.',
      )
    }
    return place
  } finally {
    pass?.()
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
    io = new Io(sync, yield* isLocal(parent, sync))
    directory = yield* io.realpath(parent)
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' || parent === path) throw error
    ;({ path: directory, io } = yield* resolve(parent, sync, true, seen))
    hasDirectory = false
  }
  if (name === '.' || name === '..') return yield* resolve(paths.join(directory, name), sync, follow, seen)

  const real = inside(directory, name)
  const stats = follow ? yield* io.lstat(real) : undefined
  if (!stats?.isSymbolicLink()) {
    return { path: stats && platform().foldsNames ? yield* asStored(io, real) : real, io, hasDirectory }
  }

  if (++seen.links > MOST_LINKS)
    throw systemError('ELOOP', path, 'leads through a loop of symlinks. Remove one of them.')
  if (isPlanted(stats, yield* io.lstat(directory))) {
    throw systemError(
      'EACCES',
      real,
      "is another user's symlink in a sticky directory. Use a directory of your own.",
    )
  }
  const link = yield* tolerate(io.readlink(real), 'ENOENT', 'EINVAL')
  return yield* resolve(link === undefined ? real : against(directory, link), sync, true, seen)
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

/** Creates a directory and its missing parents. Gives those that were missing, outermost first. */
export function* makeDirectories(io: Io, directory: string, mode: number): Steps<string[]> {
  let parents: string[] = []
  let made = yield* tolerate(io.mkdir(directory, mode), 'ENOENT')
  if (made === undefined) {
    const parent = paths.dirname(directory)
    if (parent !== directory) parents = yield* makeDirectories(io, parent, mode)
    made = yield* io.mkdir(directory, mode)
  }
  if (made) yield* giveToSudoUser(io, directory)
  return [...parents, directory]
}
