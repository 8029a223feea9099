import { Entry, type Io, type OwnedFile, platform, type Steps, sidecar, wallClock } from '@x/core'
import type { Holder } from '../../backend.js'
import { foreignError, otherBackendError } from '../../errors.js'
import { backendOf, LONGEST_RECORD, parseRecord, RECORD_MAGIC } from '../../side/record.js'

/** How long a creator has to write its record. Robbing a slow one is safe: it finds out, and tries again. */
const GRACE_MS = 500

/** A lock file of the default backend. */
export interface FoundLock extends OwnedFile {
  text: string
  holder: Holder
  mtimeMs: number
}

/** Reads what stands at a lock path: one of our locks, nothing, or something else, which is an error. */
export function* readLockFile(io: Io, path: string): Steps<FoundLock | undefined> {
  const stats = yield* io.lstat(path)
  if (!stats) return undefined
  if (stats.isDirectory()) {
    if ((yield* io.readdir(path)).length > 0) throw foreignError(path, 'a directory with files in it')
    throw otherBackendError(path, 'a lock of proper-lockfile or the advisory backend')
  }
  if (!stats.isFile() || stats.size > LONGEST_RECORD) throw foreignError(path, 'not a lock')

  const text = stats.size === 0 ? '' : yield* io.readText(path, LONGEST_RECORD)
  // An empty text is then the next holder's file, of which these stats say nothing.
  if (text === undefined || (text === '' && stats.size > 0)) return undefined
  const record = parseRecord(text)
  const backend = record?.backend ?? backendOf(text)
  if (backend && backend !== 'lockfile') throw otherBackendError(path, `a lock of the ${backend} backend`)
  const { mtimeMs } = stats
  const side = sidecar(path, '', '.d')
  if (record) return { path, side, text, mtimeMs, ...record }

  const unfinished: FoundLock = {
    path,
    text,
    mtimeMs,
    owner: undefined,
    lease: GRACE_MS,
    holder: { mode: 'exclusive' },
  }
  const readOnly = (stats.mode & 0o222) === 0
  // Where a takeover must make the file writable first, it has its claim in the side directory.
  const claimed = !platform().replacesOpenFiles && Entry.parse(side, yield* io.readdir(side), ['claim'])[0]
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

/** The start of a record, perhaps followed by the zeros that a power cut leaves. */
function isUnfinished(text: string): boolean {
  const zeros = text.indexOf('\0')
  const start = zeros < 0 ? text : text.slice(0, zeros)
  if (/[^\0]/.test(text.slice(start.length)) || start.includes('\n')) return false
  return start.startsWith(RECORD_MAGIC) || RECORD_MAGIC.startsWith(start)
}
