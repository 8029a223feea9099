import { type Io, type OwnedFile, platform, type Steps, sidecar, tolerate } from '@x/core'
import type { Holder } from '../../backend.js'
import { foreignError, otherBackendError } from '../../errors.js'
import { backendOf, LONGEST_RECORD, parseRecord, RECORD_MAGIC } from '../../side/record.js'

/** How long a creator has to write its record. Robbing a slow one is safe: it finds out, and tries again. */
const GRACE_MS = 500

/** A lock file of the default backend. */
export interface Occupant extends OwnedFile {
  text: string
  holder: Holder
}

/** Reads what stands at a lock path: one of our locks, nothing, or something else, which is an error. */
export function* readOccupant(io: Io, path: string): Steps<Occupant | undefined> {
  const stats = yield* io.lstat(path)
  if (!stats) return undefined
  if (stats.isDirectory()) {
    if ((yield* io.readdir(path)).length > 0) throw foreignError(path, 'a directory with files in it')
    throw otherBackendError(path, 'a lock of proper-lockfile or the advisory backend')
  }
  if (!stats.isFile() || stats.size > LONGEST_RECORD) throw foreignError(path, 'not a lock')

  // Windows refuses to open a file that is being deleted.
  const passing = platform().replacesOpenFiles ? [] : ['EPERM', 'EBUSY']
  const text = stats.size === 0 ? '' : yield* tolerate(io.readText(path, LONGEST_RECORD), ...passing)
  if (text === undefined) return undefined
  const record = parseRecord(text)
  const backend = record?.backend ?? backendOf(text)
  if (backend && backend !== 'lockfile') throw otherBackendError(path, `a lock of the ${backend} backend`)
  if (record) return { path, text, ...record }

  const unfinished: Occupant = {
    path,
    text,
    owner: undefined,
    lease: GRACE_MS,
    holder: { mode: 'exclusive' },
  }
  const readOnly = (stats.mode & 0o222) === 0
  // On Windows a takeover makes the file writable first, and has its claim in the side directory.
  const claimed = !platform().replacesOpenFiles && (yield* io.lstat(sidecar(path, '', '.d')))
  if ((readOnly || claimed) && isUnfinished(text)) return unfinished
  // A disk that keeps no modes shows our own new file as writable, for a moment.
  if (!io.local && isUnfinished(text) && Math.abs(Date.now() - stats.mtimeMs) < GRACE_MS) {
    return { ...unfinished, lease: Number.POSITIVE_INFINITY }
  }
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
