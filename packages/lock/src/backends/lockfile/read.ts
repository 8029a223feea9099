import {
  type Io,
  isOver,
  parseEntries,
  platform,
  quietly,
  READ_PLAINLY,
  readText,
  type Steps,
  sidecar,
  wallClock,
} from '@x/core'
import type { Holder } from '../../backend.js'
import { foreignError, otherBackendError } from '../../errors.js'
import { holderState, type LockEntry } from '../../side/holder-state.js'
import { backendOf, LONGEST_RECORD, parseRecord, RECORD_MAGIC } from '../../side/record.js'

/** How long a creator has to write its record. Robbing a slow one is safe: it finds out, and tries again. */
const GRACE_MS = 500

/** proper-lockfile's users give it a `stale` of seconds, or at most an hour, and it renews twice as often. */
const DIRECTORY_LEASE_MS = 6 * 60 * 60 * 1000

/** A lock file of the default backend, or the directory of a program that still uses proper-lockfile. */
export interface FoundLock extends LockEntry {
  text: string
  holder: Holder
  isDirectory?: true
}

/** Reads what stands at a lock path: one of our locks, nothing, or something else, which is an error. */
export function* readLockFile(io: Io, path: string): Steps<FoundLock | undefined> {
  const stats = yield* io.lstat(path)
  if (!stats) return undefined
  if (stats.isDirectory()) {
    if ((yield* io.readdir(path)).length > 0) throw foreignError(path, 'a directory with files in it')
    const owner = yield* readLockFile(io, sidecar(path, '', '.owner'))
    if (owner && !isOver(yield* holderState(owner, io)))
      throw otherBackendError(path, 'a lock of the advisory backend or the proper-lockfile drop-in')
    const label = "proper-lockfile's directory: remove it if no program that uses that is running"
    const holder: Holder = { mode: 'exclusive', label }
    return { path, text: '', owner: undefined, lease: DIRECTORY_LEASE_MS, holder, isDirectory: true }
  }
  if (!stats.isFile() || stats.size > LONGEST_RECORD) throw foreignError(path, 'not a lock')

  const text = stats.size === 0 ? '' : yield* readText(io, path, LONGEST_RECORD)
  // An empty text is then the next holder's file, of which these stats say nothing.
  const isNext = text === '' && stats.size > 0
  if (isNext && !io.local) yield* quietly(markAsOurs(io, path))
  if (text === undefined || isNext) return undefined
  const record = parseRecord(text)
  const backend = record?.backend ?? backendOf(text)
  if (backend && backend !== 'lockfile') throw otherBackendError(path, `a lock of the ${backend} backend`)
  const { mtimeMs } = stats
  const side = sidecar(path, '', '.d')
  if (record) return { path, side, text, ...record }

  const unfinished: FoundLock = {
    path,
    text,
    owner: undefined,
    lease: GRACE_MS,
    holder: { mode: 'exclusive' },
  }
  const readOnly = (stats.mode & 0o222) === 0
  // Where a takeover must make the file writable first, it has its claim in the side directory.
  const claimed = !platform().replacesOpenFiles && parseEntries(side, yield* io.readdir(side), ['claim'])[0]
  if ((readOnly || claimed) && isUnfinished(text)) return unfinished
  // A disk or a system that keeps no modes shows our own file as writable, for a moment after a change.
  const keepsModes = io.local && platform().replacesOpenFiles
  const isFresh = [mtimeMs, stats.ctimeMs].some((time) => Math.abs(wallClock() - time) < GRACE_MS)
  if (!keepsModes && isFresh && isUnfinished(text)) return { ...unfinished, lease: Number.POSITIVE_INFINITY }
  if (text === '')
    throw otherBackendError(path, 'empty and writable, like a lock of flock(1) or a kernel backend')
  throw foreignError(
    path,
    text.startsWith(RECORD_MAGIC) ? 'a damaged lock, or one of a later format' : 'not a lock',
  )
}

/** On Samba an open can fail the creation that it crosses, which leaves the file writable, and so nobody's for ever. */
function* markAsOurs(io: Io, path: string): Steps<void> {
  const fd = yield* io.open(path, READ_PLAINLY)
  try {
    const stats = yield* io.fstat(fd)
    if (stats.isFile() && stats.size === 0) yield* io.fchmod(fd, 0o444)
  } finally {
    yield* io.close(fd)
  }
}

/** The start of a record, perhaps followed by the zeros that a power cut leaves. */
function isUnfinished(text: string): boolean {
  const zeros = text.indexOf('\0')
  const start = zeros < 0 ? text : text.slice(0, zeros)
  if (/[^\0]/.test(text.slice(start.length)) || start.includes('\n')) return false
  return start.startsWith(RECORD_MAGIC) || RECORD_MAGIC.startsWith(start)
}
