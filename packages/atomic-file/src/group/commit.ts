// A commit that processes share. A writer that sees another waiting for the lock does not flush: it leaves its
// change as a draft, and passes the lock on. The next makes its change from that draft, and the last lands them all.
import { createFile, euid, evict, quietly, type Steps, tolerate, type Waiter, wallClock } from '@x/core'
import { type Hold, type LockSide, partyMark } from '@x/lock/internal'
import { type Change, type Contents, KEEP } from '../commit/change.js'
import { type Commit, FileCommit } from '../commit/commit.js'
import { changedError, markCommitted } from '../commit/errors.js'
import type { Target } from '../commit/target.js'
import { stampOf } from '../commit/version.js'
import { Group } from './group.js'

/** Every member copies its draft, so a larger file gains little. */
const LARGEST_DRAFT = 64 * 1024
/** A group takes no more members once it is this old, or its log this long. */
const LONGEST_MS = 100
const LONGEST_LOG = 512 * 1024
/** With less free space, the log could take the room that the commit needs. */
const LEAST_FREE_BYTES = 16 * 1024 * 1024

export class GroupCommit implements Commit {
  isTentative = false
  private readonly own: FileCommit
  private readonly side: LockSide
  private group: Group | undefined

  constructor(
    private readonly target: Target,
    private readonly hold: Hold,
    private readonly waiter: Waiter,
    /** A change that has been applied already makes a commit of its own. */
    private readonly mayJoin: boolean,
    /** No other commit follows under this hold. */
    private readonly isLast: () => boolean,
  ) {
    this.own = new FileCommit(target)
    this.side = hold.side as LockSide
  }

  *begin(): Steps<void> {
    const { target, side, hold } = this
    const { io } = target
    for (const guard of yield* side.list(io, 'reader')) {
      if (guard.number !== hold.settings.party) continue
      const group = new Group(target, hold, this.waiter)
      this.group = group
      // All guards of a group go together, so most of those after the first have gone by now.
      yield* tolerate(group.open(guard), 'ENOENT', 'EACCES', 'ELOOP', 'EISDIR')
      const { log } = group
      const stats = log && (yield* io.fstat(log.fd))
      if (stats?.isFile() && stats.uid === (euid() ?? stats.uid) && stats.size < 2 * LONGEST_LOG)
        yield* log.refresh()
      if (log?.draft === undefined) yield* quietly(evict(io, guard))
      else if (yield* this.#join(group, guard.path)) return
      // The changes of killed calls must not turn up long afterwards, when their users have seen them missing.
      else if ((yield* side.sweep(io, [guard])).length > 0) {
        yield* group.settle(io, 0)
        // Its members answer for it, and flush it if we cannot.
        yield* quietly(group.finish())
      }
      yield* group.close()
      this.group = undefined
    }
    yield* this.own.begin()
  }

  *read(): Steps<Contents> {
    return this.group ? [Buffer.from(this.group.log.draft ?? '', 'base64')] : yield* this.own.read()
  }

  *publish(changes: readonly Change[], check: () => void): Steps<void> {
    const { group, target, own } = this
    const [change] = changes
    if (!group) {
      const isWorthIt = this.mayJoin && this.#fits(own.version?.bytes) && this.#fits(change)
      if (isWorthIt && (yield* quietly(this.#nextJoins()))) {
        check()
        if (yield* this.#found(own.version?.bytes as Buffer, change as Buffer)) return
      }
      return yield* own.publish(changes, check)
    }
    check()
    const { log } = group
    // A call that changes nothing has still seen the draft, so it too must wait for it to land.
    let isIn = change === KEEP && this.#keepsMode()
    try {
      // It counts only if nobody has written since the draft that it was made from was read.
      if (this.#fits(change)) isIn = yield* log.decide('draft', change.toString('base64'))
    } catch (error) {
      // A record that was not written whole is void, but we may have failed only to read it back.
      if (!(yield* quietly(log.refresh()))) throw markCommitted(error, 'unknown')
      isIn ||= this.#fits(change) && log.draft === change.toString('base64')
    }
    if (isIn && this.#hasRoom(group) && (yield* quietly(this.#nextJoins()))) return
    yield* quietly(group.settle(target.io, 0))
    if (isIn) return
    // The change is no draft. The batch tries again, once the file holds what it was made from.
    try {
      yield* group.finish()
    } catch (error) {
      // Whatever became of the others' changes, ours has not been made.
      Reflect.deleteProperty(Object(error), 'committed')
      throw error
    }
    throw changedError(target.path)
  }

  *finish(): Steps<void> {
    if (!this.group) return yield* this.own.finish()
    yield* this.own.close()
    yield* this.group.finish()
  }

  *close(): Steps<void> {
    yield* this.own.close()
    if (this.group) yield* this.group.close()
  }

  /** Becomes a member before the callback sees the draft, so that nobody gives that up under it. */
  *#join(group: Group, logPath: string): Steps<boolean> {
    const { target } = this
    const { log, guard } = group
    if (!this.mayJoin || log.state !== 'open' || !this.#hasRoom(group)) return false
    yield* target.examine()
    if (stampOf(target.prior) !== log.base?.stamp) return false
    try {
      yield* target.io.link(logPath, guard.path)
    } catch {
      return false
    }
    group.enrol()
    if (!(yield* log.note('join'))) return false
    yield* log.refresh()
    this.isTentative = log.state === 'open'
    return this.isTentative
  }

  /** Starts a group with this first draft. False, with nothing left, if that cannot be done. */
  *#found(base: Buffer, draft: Buffer): Steps<boolean> {
    const { target, side } = this
    const { io } = target
    const group = new Group(target, this.hold, this.waiter)
    try {
      const { bavail, bsize } = yield* io.statfs(side.path)
      if (bavail * bsize < LEAST_FREE_BYTES) return false
      yield* group.open()
      group.enrol()
      yield* side.hide(io)
      yield* createFile(io, group.guard.sibling('signal').path)
      yield* group.log.decide('base', stampOf(this.own.version?.stats), wallClock(), base.toString('base64'))
      this.isTentative = yield* group.log.decide('draft', draft.toString('base64'))
    } catch {
      // Nobody has seen it, as the lock is still ours.
    }
    if (this.isTentative) this.group = group
    else yield* group.close()
    return this.isTentative
  }

  /** Whether the next waiter would join. If it does not come, the group is only delayed. */
  *#nextJoins(): Steps<boolean> {
    const { tickets, settings } = this.hold
    const next = tickets && this.isLast() ? yield* tickets.behind() : undefined
    return next?.name.endsWith(partyMark(settings.party)) === true && !next.isMine
  }

  #hasRoom({ log }: Group): boolean {
    return Math.abs(wallClock() - (log.base?.since ?? 0)) < LONGEST_MS && log.length < LONGEST_LOG
  }

  #fits(change: Change | undefined): change is Buffer {
    return Buffer.isBuffer(change) && change.length <= LARGEST_DRAFT && this.#keepsMode()
  }

  #keepsMode(): boolean {
    const { prior, settings } = this.target
    return settings.mode === undefined || !((settings.mode ^ (prior?.mode ?? 0)) & 0o7777)
  }
}
