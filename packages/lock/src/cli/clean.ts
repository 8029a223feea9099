import type { Dirent } from 'node:fs'
import {
  badArgument,
  DEFAULT_LEASE_MS,
  EntryDirectory,
  evict,
  fs,
  type Io,
  inside,
  isOver,
  locate,
  paths,
  runSync,
  type Steps,
  settle,
  stateOf,
  tolerate,
} from '@x/core'
import { LockFile } from '../backends/lockfile/lock-file.js'
import { ownerState } from '../side/holder-state.js'
import { KINDS, LockSide } from '../side/lock-side.js'
import { formatRecord } from '../side/record.js'
import type { Invocation } from './arguments.js'
import { EXIT, print, say } from './report.js'

/** The entries that @x/atomic-file keeps in `.NAME.stage`: work in progress, and what a recovery needs. */
const DRAFTS = ['write', 'fence', 'removal'] as const
const RECOVERABLE = ['pointer', 'part', 'pending', 'committed'] as const

/** `x-lock clean`: removes what dead processes left under some directories. It follows no link below them. */
export function clean({ targets }: Invocation): number {
  const wrong = targets.find((target) => !fs.statSync(target, { throwIfNoEntry: false })?.isDirectory())
  if (wrong) throw badArgument(`clean needs a directory; ${wrong} is none`)
  const directories = targets.map((target) => fs.realpathSync(target))
  let status = 0
  const attempt = (work: () => void): void => {
    try {
      work()
    } catch (error) {
      say((error as Error).message)
      status = EXIT.failed
    }
  }
  for (const directory of directories) {
    attempt(() => {
      // Its own job may have removed it.
      if (!fs.existsSync(directory)) return
      for (const found of fs.readdirSync(directory, { withFileTypes: true })) {
        const path = inside(directory, found.name)
        const job = jobFor(found)
        if (job) attempt(() => runSync(job(runSync(locate(path, true, false)).io, path)))
        if (found.isDirectory() && found.name !== '.git') directories.push(path)
      }
    })
  }
  return status
}

function jobFor(found: Dirent): typeof cleanLock | undefined {
  if (found.isFile() && found.name.endsWith('.lock')) return cleanLock
  if (found.isDirectory() && /^\..+\.stage$/s.test(found.name)) return cleanStage
  return found.isDirectory() && /.\.d$/s.test(found.name) ? cleanSide : undefined
}

/** A stale lock is taken over and released, since removing it could remove a successor's. */
function* cleanLock(io: Io, path: string): Steps<void> {
  const file = new LockFile(path, DEFAULT_LEASE_MS)
  if ((yield* tolerate(file.look(io), 'ELOCKFOREIGN', 'ELOCKBACKEND')) !== 'stale') return
  const taken = yield* file.take(io, formatRecord('lockfile', 'exclusive', DEFAULT_LEASE_MS, 'x-lock clean'))
  if (!taken) return
  yield* file.side.withdraw(io, taken.held)
  print(`Removed ${path}`)
}

function* cleanSide(io: Io, path: string): Steps<void> {
  const side = new LockSide(path.slice(0, -'.d'.length))
  const before = yield* side.list(io, ...KINDS)
  // Other programs have directories that end in .d too.
  if (before.length === 0 && !side.lockPath.endsWith('.lock')) return
  yield* cleanLock(io, side.lockPath)
  yield* side.sweep(io, yield* side.list(io, 'reader', 'note', 'permit'))
  yield* side.sweep(io, yield* side.list(io, 'claim', 'ticket', 'sharedticket'), ownerState)
  yield* side.sweepRemains(io)
  if (yield* side.tidy(io)) print(`Removed ${path}`)
  else for (const entry of before) if (!(yield* io.lstat(entry.path))) print(`Removed ${entry.path}`)
}

/** The stage of @x/atomic-file, which the caller has found to be a directory. */
class Stage extends EntryDirectory<(typeof DRAFTS | typeof RECOVERABLE)[number]> {
  constructor(readonly path: string) {
    super()
  }

  protected vet = (): Steps<void> => settle(undefined)
}

function* cleanStage(io: Io, path: string): Steps<void> {
  const stage = new Stage(path)
  let needsRecovery = false
  for (const entry of yield* stage.list(io, ...DRAFTS, ...RECOVERABLE)) {
    if (!isOver(yield* stateOf(entry, io))) continue
    // A draft with a number is the record of a torn append.
    if (entry.number !== 0 || !DRAFTS.some((kind) => kind === entry.kind)) needsRecovery = true
    else yield* evict(io, entry)
    if (!(yield* io.lstat(entry.path))) print(`Removed ${entry.path}`)
  }
  const file = inside(paths.dirname(path), paths.basename(path).slice(1, -'.stage'.length))
  if (needsRecovery)
    say(`Left ${path}: it holds an unfinished change, which the next write to ${file} settles.`)
  else if (yield* stage.tidy(io)) print(`Removed ${path}`)
}
