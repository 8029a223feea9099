// One process's part in a group: drafts of one file, each made from the one before, that land by one commit.
//
// Each member has a guard: a shared hold of the lock that only this user's group commits pass. So nobody else gets
// in between two members, and any member may land the group at any time, with or without the lock. None depends
// on another, and the group is given up only if the file has changed or every member has failed to land it.
import type { FSWatcher } from 'node:fs'
import {
  AtomicError,
  advance,
  atExit,
  clock,
  codeOf,
  DEFAULT_LEASE_MS,
  discard,
  type Entry,
  fs,
  type Io,
  ioFor,
  liveness,
  newEntry,
  parseEntries,
  quietly,
  runSync,
  type Steps,
  sleep,
  type Waiter,
} from '@x/core'
import { type Held, type Hold, type LockSide, lineFor } from '@x/lock/internal'
import { followWithBackup } from '../commit/backup.js'
import { KEEP } from '../commit/change.js'
import { FileCommit } from '../commit/commit.js'
import { syncDirectory } from '../commit/directory.js'
import { changedError, markCommitted, overtakenError } from '../commit/errors.js'
import { Target } from '../commit/target.js'
import { stampOf } from '../commit/version.js'
import { GroupLog } from './log.js'

/** After this long without a new record, a member lands the group itself. */
const PATIENCE_MS = 40
/** A living lander is given this long, and each of its successors twice as long: the disk may be slow. */
const LANDING_MS = 500
const MOST_CROSSINGS = 3

/** `close` is always called. */
export class Group {
  readonly side: LockSide
  /** This process's guard, once it is a member. All guards are names of the log. */
  readonly guard: Entry
  log!: GroupLog
  /** Its own commit of the group, once that has landed. */
  private landing: FileCommit | undefined
  private failure: { error: unknown; crossings: number } | undefined
  private leaveThread: (() => void) | undefined

  constructor(
    private readonly target: Target,
    private readonly hold: Hold,
    private readonly waiter: Waiter,
  ) {
    this.side = hold.side as LockSide
    this.guard = newEntry(this.side.path, 'reader', DEFAULT_LEASE_MS, hold.settings.party)
  }

  /** Opens the log by one of its names or, without one, creates it as this process's guard. */
  *open(name?: Entry): Steps<void> {
    const { O_RDWR, O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK } = fs.constants
    const flags = O_RDWR | O_APPEND | (name ? O_NOFOLLOW | O_NONBLOCK : O_CREAT | O_EXCL)
    const { io } = this.target
    this.log = new GroupLog(io, yield* io.open((name ?? this.guard).path, flags, 0o600), this.guard.name)
  }

  /** Call it once the guard exists. A sync call of this thread that the guard keeps out lands the group first. */
  enrol(): void {
    const io = ioFor(true, true)
    const line = lineFor(this.hold.settings.backend, this.hold.address.key)
    const finish = (): void => {
      runSync(quietly(this.settle(io, 0)))
      if (!this.log.isUndecided) runSync(this.#leave(io))
    }
    const held: Held = { mode: 'shared', users: new Set([{ finish }]) }
    const cancelExit = atExit(() => this.#leave(io))
    line.holds.add(held)
    advance(line)
    this.leaveThread = () => {
      cancelExit()
      line.holds.delete(held)
      advance(line)
    }
  }

  /** An empty file whose removal wakes the members. Watching the log would wake them all at every record. */
  get signal(): Entry | undefined {
    return this.#entries(this.log.members.slice(0, 1))[0]?.sibling('signal')
  }

  /** Waits until the group has landed or never will. It lands it itself after `patience` ms without progress. */
  *settle(io: Io, patience = PATIENCE_MS, isDurable = false): Steps<void> {
    const { log, waiter } = this
    let watcher: FSWatcher | undefined
    try {
      for (let [length, since, isWatched] = [-1, 0, io.sync]; ; ) {
        yield* log.refresh()
        if (log.length !== length) [length, since] = [log.length, clock()]
        if (!log.isUndecided && !(isDurable && log.state === 'landed' && !this.landing)) return
        const { lander, seals } = log
        const isAtWork = lander !== undefined && this.#others([lander], io.sync).length > 0
        const isLate = clock() - since >= (isAtWork ? LANDING_MS * 2 ** (seals - 1) : lander ? 0 : patience)
        if (isLate && log.state === 'landed') return
        if (log.isUndecided && this.failure && this.failure.crossings >= MOST_CROSSINGS) {
          // Others' calls may rest on our draft, so it is theirs to land for as long as any of them can.
          if (!this.leaveThread || clock() > waiter.deadline) throw this.failure.error
          if (this.#others(log.able, false).length === 0) yield* log.decide('failed')
          if (!log.isUndecided) return
        } else if (isLate) {
          yield* this.#land(io)
          if (this.landing) return
          continue
        }
        if (!isWatched) {
          isWatched = true
          watcher = this.#watch()
        } else yield* watcher ? waiter.sleep(PATIENCE_MS) : sleep(1, io.sync)
      }
    } finally {
      watcher?.close()
    }
  }

  /** Throws unless the group has landed, durably. Whoever failed to land it themselves gets their own error. */
  *finish(): Steps<void> {
    const { log, target } = this
    const { io, path, stage } = target
    try {
      if (!this.landing) yield* this.settle(io, PATIENCE_MS, true)
    } catch (error) {
      if (log.isUndecided) throw markCommitted(error, 'unknown')
    }
    if (log.state === 'flushed') return
    if (log.state === 'changed' || log.state === 'failed') {
      yield* this.dismiss(io)
      const failed = new AtomicError('EIO', path, `No process could commit ${path}. Nothing was written.`)
      const error = log.state === 'changed' ? changedError(path) : (this.failure?.error ?? failed)
      throw log.staged.size > 0 ? markCommitted(error, 'unknown') : error
    }
    try {
      yield* this.landing ? this.landing.finish() : syncDirectory(io, stage.parent)
      yield* log.note('flushed')
    } catch (error) {
      yield* log.note('fail')
      throw markCommitted(error)
    } finally {
      yield* this.dismiss(io)
    }
    if (Object(this.failure?.error).committed === true) throw this.failure?.error
  }

  /** Once it has ended: removes every guard and, unless a flush is still awaited, the signal. */
  *dismiss(io: Io, wakesMembers = true): Steps<void> {
    if (!wakesMembers || !this.landing)
      for (const { path } of this.#entries(this.log.members)) yield* discard(io, path)
    if (wakesMembers && this.signal) yield* discard(io, this.signal.path)
  }

  *close(): Steps<void> {
    const { io } = this.target
    if (this.landing) yield* this.landing.close()
    if (!this.log) return
    if (this.leaveThread && this.log.isUndecided) yield* this.log.note('fail')
    // The signal is the founder's, so nobody sweeps it while that lives.
    const [founder = this.guard.name] = this.log.members
    if (founder === this.guard.name) yield* discard(io, this.guard.sibling('signal').path)
    if (this.leaveThread) yield* this.#leave(io)
    yield* io.close(this.log.fd)
  }

  *#leave(io: Io): Steps<void> {
    this.leaveThread?.()
    yield* discard(io, this.guard.path)
    // While tickets stand, the last of their owners does this.
    if (this.log.state !== 'flushed' || this.landing) yield* this.side.tidy(io)
  }

  /** One try, by an ordinary fenced commit of the last draft. It never fails, but notes a `failure`. */
  *#land(io: Io): Steps<void> {
    const { log } = this
    const { path } = this.target
    // Members have no options that bear on the commit, and one who lands it for them must not bring its own.
    const commit = new FileCommit(new Target({ path, io }, { isBlank: () => false }))
    function* assertUndecided(): Steps<void> {
      yield* log.refresh()
      if (!log.isUndecided) throw overtakenError(path)
    }
    try {
      if (!(yield* log.decide('seal'))) return
      yield* commit.target.examine()
      // Once the group has ended, the entries in the stage may be those of an unrelated transaction.
      yield* commit.begin(assertUndecided)
      const [bytes] = yield* commit.read()
      yield* assertUndecided()
      // Behind the fence, the file tells what has become of the group: it is a staged draft, the base, or neither.
      const [stamp, stamps] = [stampOf(commit.version?.stats), [...log.staged.values()]]
      const hasLanded = stamps.includes(stamp) && bytes?.toString('base64') === log.draft
      const isBase =
        bytes?.toString('base64') === log.base?.content && (!stamps.length || stamp === log.base?.stamp)
      if (!hasLanded && !isBase) return void (yield* log.decide('changed'))
      yield* commit.publish(
        [hasLanded ? KEEP : Buffer.from(log.draft ?? '', 'base64')],
        Boolean,
        function* ({ fd }) {
          if (fd === undefined) return
          yield* assertUndecided()
          if (!(yield* log.decide('stage', stampOf(yield* io.fstat(fd))))) throw overtakenError(path)
        },
      )
      this.landing = commit
      log.state = 'landed'
      // The guards stay until it is noted, since the next writer replaces the file whose stamp would tell.
      const isNoted = (yield* log.note('landed')) || (yield* log.note('landed'))
      try {
        yield* followWithBackup(commit.target)
      } finally {
        if (isNoted) yield* this.dismiss(io, false)
      }
    } catch (error) {
      const isCrossing = ['ELOCKLOST', 'EFILECHANGED'].includes(codeOf(error) ?? '')
      const crossings = isCrossing ? (this.failure?.crossings ?? 0) + 1 : MOST_CROSSINGS
      this.failure = { error: this.landing === commit ? markCommitted(error) : error, crossings }
      if (!Object(error).committed) yield* log.note('fail')
    } finally {
      if (this.landing !== commit) yield* commit.close()
    }
  }

  #entries(names: readonly string[]): Entry[] {
    return parseEntries(this.side.path, names, ['reader'])
  }

  /** Those of these who may yet land the group. While this thread blocks, none of its own can. */
  #others(names: Iterable<string>, isBlocking: boolean): Entry[] {
    const { able, author } = this.log
    return this.#entries([...names].filter((name) => able.has(name) && name !== author)).filter(
      (entry) => !(isBlocking && entry.isMine) && liveness(entry.owner, true) !== 'dead',
    )
  }

  #watch(): FSWatcher | undefined {
    try {
      return fs.watch(this.signal?.path ?? '', () => this.waiter.wake()).on('error', () => {})
    } catch {
      // It has gone already, or there are no watches left.
      return undefined
    }
  }
}
