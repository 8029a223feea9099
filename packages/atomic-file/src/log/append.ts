// Appending, under the lock and behind the same fence as a commit: the records go into the stage, every other
// transaction is stopped, and only then is the file opened. One that replaces the file later stops us in turn.
import type { Stats } from 'node:fs'
import { atExit, type Steps } from '@x/core'
import { formatAppend, newAppendEntry } from '../commit/append-entry.js'
import { flushDuring, syncDirectory } from '../commit/directory.js'
import { markCommitted, overtakenError, withPath } from '../commit/errors.js'
import type { StageEntry } from '../commit/stage.js'
import { sweep } from '../commit/sweep.js'
import type { Target } from '../commit/target.js'
import { together } from '../commit/together.js'
import type { Batch } from '../queue/batch.js'
import type { FileRequest } from '../queue/job.js'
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
  return submit({ files: [file], work, perform: appendBatch, isPlain: false }, sync)
}

function* appendBatch(batch: Batch<LogRecord>): Steps<void> {
  const target = batch.targets[0] as Target
  const { io, stage } = target
  const entry = newAppendEntry(stage)
  const entryFd = yield* stage.add(io, () => io.open(entry.path, 'wx', (target.prior?.mode ?? 0o600) & 0o600))
  const cancelExit = atExit(() => unstage(target, entry, true))
  let log: LogFile | undefined
  try {
    yield* sweep(target, entry)
    yield* batch.begin()
    log = yield* LogFile.open(target)
    const pieces = yield* gather(batch, log)
    const records = Buffer.concat(pieces)
    yield* io.write(entryFd, formatAppend(log.size, records), 0)
    batch.check()
    if (!(yield* io.lstat(entry.path))) throw overtakenError(target.path)
    const { count, error } = yield* log.append(pieces, records)
    if (count === 0) throw error
    // The whole records stand. Those that did not fit fail, and no byte of theirs is left.
    for (const member of batch.members.slice(count))
      member.outcome = { error: withPath(error, member.job.path, target.path) }
    yield* acknowledge(batch, log, entry)
  } finally {
    cancelExit()
    yield* io.close(entryFd)
    if (log) yield* log.close()
    yield* unstage(target, entry, io.sync)
  }
}

/** Takes the waiting records along, and gives each one's bytes. */
function* gather(batch: Batch<LogRecord>, log: LogFile): Steps<Buffer[]> {
  const { leader } = batch
  const pieces: Buffer[] = []
  let [size, endsLine] = [0, yield* log.endsLine(leader.request.work.isTorn)]
  for (let member = batch.members[0]; member; ) {
    const { bytes, isLine } = member.job.request.work
    pieces.push(isLine && !endsLine ? Buffer.concat([Buffer.from('\n'), bytes]) : bytes)
    if (bytes.length > 0) endsLine = bytes.at(-1) === 10
    size += bytes.length
    member = size < BATCH_BYTES ? batch.take(() => true) : undefined
  }
  return pieces
}

/** The lock need not wait for the sync, so that the next process's records can share it. */
function* acknowledge(batch: Batch<LogRecord>, log: LogFile, entry: StageEntry): Steps<void> {
  const { target } = log
  try {
    // With our entry gone, a transaction may have read the file without our records, and be replacing it.
    if (!(yield* target.io.unlink(entry.path))) {
      throw overtakenError(target.path, { isCertain: false })
    }
    yield* flushDuring(target.io, flush(log), (batch.hold as NonNullable<Batch['hold']>).release())
  } catch (error) {
    throw Object(error).committed ? error : markCommitted(error)
  }
}

/** The file whose name is known to be durable: whoever created or replaced it may not have synced that yet. */
let named: Stats | undefined

function* flush({ target, fd, stats }: LogFile): Steps<void> {
  const { io, stage } = target
  if (!target.syncsFile) return
  // An inode number is used again, but not with the same time of birth, where the disk keeps one.
  const isNamed = stats.birthtimeMs > 0 && named?.ino === stats.ino && named.birthtimeMs === stats.birthtimeMs
  if (isNamed || !target.syncsDirectory) return yield* io.fsync(fd)
  yield* together([io.fsync(fd), syncDirectory(io, stage.parent)], io.sync)
  named = stats
}

function* unstage({ io, stage }: Target, entry: StageEntry, sync: boolean): Steps<void> {
  yield* stage.drop(io.as(sync), entry)
  yield* stage.tidy(io.as(sync))
}
