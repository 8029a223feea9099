// Appending, under the lock and behind the same fence as a commit: the records go into the stage, every other
// transaction is stopped, and only then is the file opened. One that replaces the file later stops us in turn.
import type { Stats } from 'node:fs'
import { atExit, discard, type Io, ioFor, type Steps } from '@x/core'
import { formatAppend, newAppendEntry } from '../commit/append-entry.js'
import { followWithBackup } from '../commit/backup.js'
import { syncDirectory } from '../commit/directory.js'
import { markCommitted, overtakenError } from '../commit/errors.js'
import { assertLikePlainWrite } from '../commit/refusals.js'
import type { StageEntry } from '../commit/stage.js'
import { sweep } from '../commit/sweep.js'
import { syncsDirectory, type Target } from '../commit/target.js'
import { together } from '../commit/together.js'
import type { Batch } from '../queue/batch.js'
import { Call, type FileRequest } from '../queue/call.js'
import { FileLocking } from '../queue/locking.js'
import { submit } from '../queue/submit.js'
import { LogFile } from './log-file.js'

export interface LogRecord {
  bytes: Buffer
  /** It must begin a line, so a last line that has no end is given one. */
  isLine: boolean
  /** Whether such a last line is half a record, which a power cut left. It is then overwritten with spaces. */
  isTorn?: (line: Buffer) => boolean
}

/** A batch takes no more records once it has this many bytes. */
const BATCH_BYTES = 1024 * 1024

export function appendRecord(file: FileRequest, work: LogRecord, sync: boolean): Steps<unknown> {
  return submit(new Call([file], work, sync, new FileLocking(file, sync)), appendBatch)
}

function* appendBatch(batch: Batch<LogRecord>): Steps<void> {
  const target = batch.targets[0] as Target
  const { io, stage } = target
  const entry = newAppendEntry(stage)
  const entryFd = yield* stage.add(io, () => io.open(entry.path, 'wx', (target.prior?.mode ?? 0o600) & 0o600))
  const cancelExit = atExit(() => unstage(ioFor(true, io.local), target, entry))
  let log: LogFile | undefined
  try {
    yield* sweep(target, entry, yield* io.readdir(stage.path))
    if (target.settings.strict) yield* assertLikePlainWrite(target, batch.current.path)
    batch.hasBegun = true
    log = yield* LogFile.open(target)
    const pieces = yield* gather(batch, log)
    const records = Buffer.concat(pieces)
    yield* stage.hide(io)
    yield* io.write(entryFd, formatAppend(log.size, records), 0)
    batch.check()
    if (!(yield* io.lstat(entry.path))) throw overtakenError(target.path)
    const { count, error } = yield* log.append(pieces, records)
    if (count === 0) throw error
    // The whole records stand. No byte is left of those that did not fit, and they get another try.
    batch.count = count
    yield* acknowledge(batch, log, entry)
  } finally {
    cancelExit()
    yield* io.close(entryFd)
    if (log) yield* log.close()
    yield* unstage(io, target, entry)
  }
}

/** Takes the waiting records along, and gives each one's bytes. */
function* gather(batch: Batch<LogRecord>, log: LogFile): Steps<Buffer[]> {
  const pieces: Buffer[] = []
  let [size, endsLine] = [0, yield* log.endsLine(batch.current.work.isTorn)]
  for (let call: Call<LogRecord> | undefined = batch.current; call; ) {
    const { bytes, isLine } = call.work
    pieces.push(isLine && !endsLine ? Buffer.concat([Buffer.from('\n'), bytes]) : bytes)
    if (bytes.length > 0) endsLine = bytes.at(-1) === 10
    size += bytes.length
    call = size < BATCH_BYTES ? batch.take(() => true) : undefined
  }
  return pieces
}

/** The lock need not wait for the flush, so that the next process's records can share it. */
function* acknowledge(batch: Batch<LogRecord>, log: LogFile, entry: StageEntry): Steps<void> {
  const { target } = log
  const { io } = target
  try {
    // With our entry gone, a transaction may have read the file without our records, and be replacing it.
    if (!(yield* io.unlink(entry.path))) throw overtakenError(target.path, { isCertain: false })
    yield* followWithBackup(target)
    yield* together([batch.release(), flush(log)], io.sync)
  } catch (error) {
    throw Object(error).committed ? error : markCommitted(error)
  }
}

/** The file whose name is known to be durable: whoever created or replaced it may not have synced that yet. */
let named: Stats | undefined

function* flush({ target, fd, stats }: LogFile): Steps<void> {
  const { io, stage, settings } = target
  if (settings.fsync === false) return
  // An inode number is used again, but not with the same time of birth, where the disk keeps one.
  const isNamed = stats.birthtimeMs > 0 && named?.ino === stats.ino && named.birthtimeMs === stats.birthtimeMs
  if (isNamed || !syncsDirectory(settings)) return yield* io.fsync(fd)
  yield* together([io.fsync(fd), syncDirectory(io, stage.parent)], io.sync)
  named = stats
}

function* unstage(io: Io, { stage }: Target, entry: StageEntry): Steps<void> {
  yield* discard(io, entry.path)
  yield* stage.tidy(io)
}
