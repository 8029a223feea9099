import { block, codeOf, inside, ioFor, paths, quietly, type Steps, systemError } from '@x/core'
import type { Handle } from '@x/lock/internal'
import type { Content } from '../commit/change.js'
import { COMMON_STAGE, commonStages, sweepCommonStage } from '../commit/common-stage.js'
import { createDirectory, removeUnused, unused } from '../commit/directory.js'
import { withPath } from '../commit/errors.js'
import { assertAllowed } from '../commit/refusals.js'
import { syncsDirectory, Target } from '../commit/target.js'
import type { CommitSettings } from '../options.js'
import type { Call, FileRequest, Outcome } from './call.js'
import { enterGate, type Pass } from './descriptors.js'

/** Makes one commit, of the batch's first call and as many more as it takes. It gives each an `outcome`. */
export type Perform<Work> = (batch: Batch<Work>) => Steps<void>

/** How often a call's change is put on a file that another program keeps saving. */
const MOST_TRIES = 5

/** The calls that run under one hold of the lock. Mostly they make one commit, in one round. */
export class Batch<Work = unknown> {
  /** In the first call's order. */
  targets: Target[] = []
  hold: Handle | undefined
  /** How many of the calls are in this round. The rest come in the next. */
  count = 1
  round = 0
  /** A call's own work has begun, so the round cannot simply be run again. */
  hasBegun = false
  /** The call whose work is under way. */
  current: Call<Work>
  /** A sync call has taken this round's calls and lock away, to finish them itself. */
  isSuperseded = false
  /** What this round, or the one that it supersedes, has set out to publish for its first `count` calls. */
  written: { draft: Map<string, Content | undefined>; count: number; hasLanded?: boolean } | undefined
  pass: Pass | undefined
  /** A commit or a stage that calls shared has failed, so each has its own. */
  isApart = false
  private tries = 0

  constructor(
    /** Started, and not yet answered. */
    readonly calls: Call<Work>[],
    readonly sync: boolean,
    private readonly takesMore = false,
  ) {
    this.current = calls[0] as Call<Work>
    for (const call of calls) call.start(this)
  }

  /** Answers every call. Never fails. */
  *run(): Steps<void> {
    // Not at once: the calls that were made with the first are still joining the line.
    if (!this.sync) yield Promise.resolve()
    for (let first = this.calls[0]; first; first = this.calls[0]) {
      this.current = first
      this.count = 1
      this.round++
      this.isSuperseded = false
      let failure: Outcome | undefined
      try {
        yield* this.#prepare(first)
        yield* (first.perform as Perform<Work>)(this)
      } catch (error) {
        if (!this.isSuperseded && (yield* this.#mayRetry(first, error))) continue
        failure = { error: withPath(error, first.path, this.targets[0]?.path) }
      }
      if (this.count >= this.calls.length || this.isSuperseded) yield* this.#letGo()
      if (!this.isSuperseded) this.#answer(failure)
    }
  }

  /** Adds the next call to this round, if it can share the commit and `accepts` agrees. */
  take(accepts: (call: Call<Work>) => boolean): Call<Work> | undefined {
    const first = this.calls[0]
    if (this.isApart || this.isSuperseded || !first) return undefined
    let call: Call<Work> | undefined = this.calls[this.count]
    if (!call) {
      call = this.takesMore
        ? (first.files[0]?.waiters.values().next().value as Call<Work> | undefined)
        : undefined
      if (!call || !canJoin(call, first, this.calls.length) || !accepts(call)) return undefined
      call.start(this)
      call.onBlocked = first.onBlocked
      call.wake()
      this.calls.push(call)
    }
    this.count++
    return call
  }

  /** Throws to call a commit off. One that holds several calls' changes goes on, whoever aborts. */
  check(): void {
    if (this.isSuperseded) throw new Error('A sync call has finished this commit')
    if (this.hold?.loss) throw this.hold.loss
    if (this.current.lock?.isLent) this.current.lock.check()
    let standing: Call | undefined
    for (const call of this.calls) {
      if (call.outcome && 'error' in call.outcome) continue
      if (standing) return
      standing = call
    }
    if (standing?.settings.signal?.aborted) throw standing.settings.signal.reason
  }

  /** Frees the lock, unless another round needs it. */
  *release(): Steps<void> {
    const { hold } = this
    if (!hold || this.count < this.calls.length) return
    this.hold = undefined
    yield* hold.end(this.sync)
  }

  *#prepare(call: Call<Work>): Steps<void> {
    const { requests, places, settings, lock } = call
    if (!this.sync) this.pass ??= yield* enterGate(call)
    this.targets = []
    for (const [index, { path, io }] of places.entries()) {
      const request = requests[index] as FileRequest
      const target = new Target({ path, io: ioFor(this.sync, io.local) }, request.settings)
      this.targets.push(target)
      if (request.settings.strict || request.settings.flag === 'wx')
        yield* assertAllowed(target, request.path)
      yield* target.examine()
      // Among this thread's own plain writes, the last to leave does this.
      const common = inside(target.stage.parent, COMMON_STAGE)
      if ((lock || !commonStages.has(common)) && (yield* target.io.lstat(common)))
        yield* sweepCommonStage(target.io, target.stage.parent)
    }
    for (const target of this.targets) if (!target.prior) yield* createParents(target)
    if (lock && !this.hold) this.hold = yield* lock.take(call)
    if (!call.outcome && settings.signal?.aborted) throw settings.signal.reason
    // Content that may never end keeps no later call waiting, unless that needs its lock.
    if (settings.stream?.isOpen) {
      call.leave()
      this.pass?.leave()
      this.hold?.leaveOpen()
      settings.stream.onEnd = () => call.rejoin()
    }
  }

  /** Whether the failure is none that its calls would have met alone, or for good. */
  *#mayRetry(first: Call<Work>, error: unknown): Steps<boolean> {
    const code = codeOf(error) ?? ''
    if (Object(error).committed || code === 'ELOCKLOST') return false
    if (code === 'EFILECHANGED') return this.hasBegun && ++this.tries < MOST_TRIES
    if (this.count > 1 || (!this.hasBegun && this.targets[0]?.stage.isCommon)) {
      this.isApart = true
      return true
    }
    // Only a change of several files opens more once it has begun, and what its callback made is kept.
    if ((code === 'EMFILE' || code === 'ENFILE') && (!this.hasBegun || this.targets.length > 1)) {
      if (!this.pass?.narrow()) return false
      yield* this.#letGo()
      return true
    }
    // Another call, which wrote nothing, has taken away the directories that it made.
    const mayRemake = code === 'ENOENT' && !this.hasBegun && first.settings.createParents !== false
    return mayRemake && ++this.tries < MOST_TRIES
  }

  *#letGo(): Steps<void> {
    const { hold } = this
    this.hold = undefined
    if (hold) yield* quietly(hold.end(this.sync))
    if (unused.size > 0) for (const { io, path } of this.targets) yield* removeUnused(io, path)
    this.pass?.leave()
    this.pass = undefined
  }

  /** A call keeps an error of its own, unless that rests on a change which has not landed. */
  #answer(failure: Outcome | undefined): void {
    const calls = this.calls.splice(0, this.count)
    const hasLanded = !failure || Object(failure).error?.committed === true
    for (const call of calls) {
      const { outcome = failure, restsOn } = call
      const isOwn =
        outcome && 'error' in outcome && (hasLanded || !restsOn || !calls.includes(restsOn as Call<Work>))
      call.answer = isOwn ? outcome : (failure ?? outcome ?? { value: undefined })
      call.leave(call === calls.at(-1))
      call.unpark?.()
    }
    this.tries = 0
    // The next callback may be slow, and this round's calls are no longer in its way.
    if (this.calls[0]?.isCalling) block(this.calls[0])
  }
}

function* createParents({ io, path, settings }: Target): Steps<void> {
  const parent = paths.dirname(path)
  if (yield* io.lstat(parent)) return
  if (settings.createParents === false)
    throw systemError('ENOENT', path, 'is in a directory that does not exist. Create that first.')
  yield* createDirectory(io, parent, settings.directoryMode ?? 0o777, syncsDirectory(settings), unused)
}

const ALIKE = ['mode', 'chown', 'fsync', 'inPlace', 'preserve', 'strict', 'backup'] as const

/** For the next in line behind `first`: whether it is so for all the same files, and would lock and commit alike. */
function canJoin(call: Call, first: Call, started: number): boolean {
  const { requests, files, lock } = call
  if (call.perform !== first.perform || call.outer !== first.outer || files.length !== first.files.length)
    return false
  if (lock && first.lock ? !lock.isSameAs(first.lock) : lock !== first.lock) return false
  if (call.settings.signal?.aborted || lock?.signal?.aborted) return false
  for (const [index, line] of files.entries()) {
    const [ours, theirs] = [requests[index], first.requests[first.files.indexOf(line)]]
    if (!ours || !theirs || line.working.size > started) return false
    if (line !== first.files[0] && line.waiters.values().next().value !== call) return false
    if (ours.settings.strict && ours.path !== theirs.path) return false
    for (const name of ALIKE) if (ours.settings[name] !== theirs.settings[name]) return false
  }
  return true
}

/** Content that comes piece by piece cannot be handed to the next call, and the others are about their own file. */
export function isSharable(content: unknown, { flag, onStaged }: CommitSettings): boolean {
  return typeof content !== 'function' && flag !== 'wx' && !onStaged
}
