// For `x-lock break --force`: what another backend or program left at a lock's path.
import { spawnSync } from 'node:child_process'
import type { Stats } from 'node:fs'
import {
  codeOf,
  fs,
  type Io,
  isOver,
  kernelLocks,
  liveness,
  probe,
  READ_PLAINLY,
  readText,
  type Steps,
  sidecar,
  wallClock,
} from '@x/core'
import type { Holder } from '../backend.js'
import { readLockFile } from '../backends/lockfile/read.js'
import { LockError } from '../errors.js'
import { holderState } from '../side/holder-state.js'
import { backendOf, LONGEST_RECORD, parseRecord, RECORD_MAGIC, RECORD_VERSION } from '../side/record.js'

/** proper-lockfile's own default: it takes over a directory that has not been renewed for this long. */
const STALE_MS = 10_000

/**
 * Removes an empty directory, an empty file, another backend's file or a damaged record, and says whether it
 * did. Gives the holder instead if there is a sign of one. Anything else may be data, and is left alone.
 */
export function* removeLeftover(io: Io, path: string, ownBackend: string): Steps<boolean | Holder[]> {
  const stats = yield* io.lstat(path)
  if (stats?.isDirectory()) return ownBackend !== 'advisory' && (yield* removeDirectory(io, path, stats))
  if (!stats?.isFile() || stats.size > LONGEST_RECORD) return false
  const text = (yield* readText(io, path, LONGEST_RECORD)) ?? ''
  // An empty read-only file is the default backend's, like its whole records: those are taken over.
  const isLeftover =
    text === ''
      ? (stats.mode & 0o222) !== 0
      : text.startsWith(`${RECORD_MAGIC}${RECORD_VERSION},`) &&
        text.includes('\n') &&
        !isOwn(text, ownBackend)
  return isLeftover && (yield* removeFile(io, path, stats, text))
}

function isOwn(text: string, ownBackend: string): boolean {
  const backend = backendOf(text)
  return backend === 'lockfile' ? parseRecord(text) !== undefined : backend === ownBackend
}

function* removeDirectory(io: Io, path: string, { mtimeMs, ctimeMs }: Stats): Steps<boolean | Holder[]> {
  if ((yield* io.readdir(path)).length > 0) return false
  const owner = yield* readLockFile(io, sidecar(path, '', '.owner'))
  if (owner && !isOver(yield* holderState(owner, io))) return [owner.holder]
  // A date in the future was set by a clock that is ahead, so go by when the disk saw that done.
  const age = Math.round(wallClock() - (mtimeMs > wallClock() + STALE_MS ? ctimeMs : mtimeMs))
  if (owner || age > STALE_MS) return yield* io.rmdir(path)
  const message = `${path} is proper-lockfile's, and was renewed ${Math.max(age, 0)} ms ago. Stop its holder, or try again in ${STALE_MS / 1000} s.`
  throw new LockError('ELOCKTIMEOUT', path, message)
}

function* removeFile(io: Io, path: string, stats: Stats, text: string): Steps<boolean | Holder[]> {
  const listed = listedHolders(stats)
  if (listed.length > 0) return listed
  const record = text.includes('"state":1') ? parseRecord(text.slice(0, text.indexOf('\n') + 1)) : undefined
  if (record && ['running', 'stopped'].includes(liveness(record.owner, io.local))) return [record.holder]

  // Take flock(2)'s lock too, where we can: the table leaves out holders in other containers.
  const busy: Holder[] = [{ mode: 'exclusive' }]
  let fd: number
  try {
    fd = fs.openSync(path, READ_PLAINLY | (kernelLocks().openFlags?.exclusive ?? 0))
  } catch (error) {
    if (codeOf(error) === 'EAGAIN') return busy
    throw error
  }
  try {
    const stdio = ['ignore', 'ignore', 'ignore', fd] as const
    if (kernelLocks().table && spawnSync('flock', ['-n', '3'], { stdio: [...stdio] }).status === 1)
      return busy
    return (yield* io.lstat(path))?.ino === stats.ino && (yield* io.unlink(path))
  } finally {
    fs.closeSync(fd)
  }
}

/** Goes by the inode alone, as some file systems show another device there than stat(2) does. */
function listedHolders({ ino }: Stats): Holder[] {
  const path = kernelLocks().table
  const table = (path && probe(() => fs.readFileSync(path, 'latin1'))) || ''
  return [
    ...table.matchAll(new RegExp(`^\\d+: \\w+ +\\w+ +(READ|WRITE) +(-?\\d+) \\w+:\\w+:${ino} `, 'gm')),
  ].map(([, access, pid]) => ({
    mode: access === 'READ' ? 'shared' : 'exclusive',
    pid: Number(pid) > 0 ? Number(pid) : undefined,
  }))
}
