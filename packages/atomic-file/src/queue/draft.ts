// A batch's changes, applied one after another in memory and committed together. Each call starts from what
// the one before it left, so one that throws is undone by ignoring it.
import { clock, drive, isPromise, type Steps, timers, yieldToEventLoop } from '@x/core'
import { LockError } from '@x/lock'
import { updateBackup } from '../commit/backup.js'
import type { Change, Writer } from '../commit/commit.js'
import type { Target } from '../commit/target.js'
import { isSameContent, type Version } from '../commit/version.js'
import type { Content } from '../content.js'
import type { Batch, Member } from './batch.js'
import { type Edit, EditContext } from './edit.js'
import type { Job } from './job.js'

/** An edit, or new content whatever the file holds; `null` deletes it. */
export type Work = { edit: Edit<unknown> } | { content: Content | null }

/** After this long a batch takes no more calls, and other processes get their turn at the lock. */
const SLICE_MS = 100

export class Draft implements Writer {
  readonly #batch: Batch<Work>
  /** By real path: what the commit found, if it read, and what it is to leave. `undefined` is no file. */
  #stored: Map<string, Buffer | undefined> | undefined
  readonly #next = new Map<string, Content | undefined>()
  /** The last decision: for each file, its change and its content after that. */
  #decided: { target: Target; change: Change; content: Buffer | undefined }[] = []
  #until = 0
  /** The last member's callback, where that is still running as the commit is made. */
  #slow: Promise<void> | undefined
  /** Why the commit before this one failed, if it did. */
  #failure: { error: unknown } | undefined

  constructor(batch: Batch<Work>) {
    this.#batch = batch
  }

  /** What is done is committed and answered before a slow callback is awaited, as that may be waiting for it. */
  *commitAll(commit: () => Steps<void>): Steps<void> {
    const batch = this.#batch
    for (;;) {
      const carried = this.#slow
      let failure: { error: unknown } | undefined
      try {
        yield* commit()
      } catch (error) {
        failure = { error }
      }
      if (this.#slow && this.#slow !== carried) {
        this.#failure = failure
        batch.answer(batch.members.length - 1, failure)
        continue
      }
      // The callback was promised the lock for as long as it runs.
      if (this.#slow) yield* batch.awaitCallback(this.#slow)
      if (failure) throw failure.error
      return
    }
  }

  get kind(): Writer['kind'] {
    const { hold, leader } = this.#batch
    return this.#slow || 'edit' in leader.request.work ? 'edit' : hold ? 'replace' : 'plain'
  }

  /** After `decide`: no other commit follows under this hold. */
  get isLast(): boolean {
    return !this.#slow
  }

  isFollowed(): boolean {
    return this.#batch.hold?.isFollowed ?? false
  }

  *decide(versions: readonly Pick<Version, 'bytes'>[]): Steps<readonly Change[] | undefined> {
    const batch = this.#batch
    const { targets, members } = batch
    if (!batch.hasBegun) yield* batch.begin()
    this.#until ||= clock() + SLICE_MS
    this.#stored = versions[0] && new Map(targets.map(({ path }, index) => [path, versions[index]?.bytes]))
    if (this.#slow) yield* this.#resume(this.#slow)
    else for (const [path, bytes] of this.#stored ?? []) this.#next.set(path, bytes)

    for (
      let member = members.find(({ outcome }) => !outcome) ?? this.#takeNext();
      member;
      member = this.#takeNext()
    ) {
      const running = yield* this.#start(member)
      if (!running || (yield endsThisTurn(running))) continue
      if (members.length > 1) {
        this.#slow = running
        break
      }
      yield* batch.awaitCallback(running)
    }
    this.#decided = targets.map((target) => ({
      target,
      change: this.#changeOf(target.path),
      content: this.#next.get(target.path) as Buffer | undefined,
    }))
    const isWanted = members.some(({ outcome }) => outcome && 'value' in outcome)
    return isWanted ? this.#decided.map(({ change }) => change) : undefined
  }

  check(): void {
    this.#batch.check()
  }

  *landed(): Steps<void> {
    const batch = this.#batch
    for (const { target, change, content } of this.#decided) {
      const { io, path, prior, settings } = target
      batch.hasChanged ||= change !== undefined
      // A mode that was asked for also applies to a file whose content stays.
      if (
        change === undefined &&
        prior &&
        settings.mode !== undefined &&
        (prior.mode ^ settings.mode) & 0o7777
      ) {
        yield* io.chmod(path, settings.mode & 0o7777)
      }
      if (settings.backup && content) yield* updateBackup(target, content)
    }
    if (batch.hold && !this.#slow) yield* batch.hold.release()
  }

  /** The slow callback began before this commit's fence, so the files must prove to be what it was given. */
  *#resume(slow: Promise<void>): Steps<void> {
    const changed = this.#decided.find(
      ({ target, content }) => !isSameContent(this.#stored?.get(target.path), content),
    )?.target.path
    yield* this.#batch.awaitCallback(slow)
    this.#slow = undefined
    if (!changed) return
    if (this.#failure && !Object(this.#failure.error).committed) throw this.#failure.error
    const message = `Another writer changed ${changed} while a callback ran, so the lock had been lost. Nothing was written; try again.`
    throw new LockError('ELOCKLOST', changed, message)
  }

  #takeNext(): Member<Work> | undefined {
    const { leader, targets } = this.#batch
    const isDeleting = targets.some(({ path }) => !this.#next.get(path) && this.#changeOf(path) === null)
    // What follows a deletion makes a new file, which must not get the old one's mode.
    if (clock() > this.#until || isDeleting || !isSharable(leader)) return undefined
    const exists = targets.every(({ prior }) => prior)
    return this.#batch.take(
      (job) => isSharable(job) && (exists || job.settings.newMode === leader.settings.newMode),
    )
  }

  /** Runs a member's work up to its first wait. If it has one, gives a promise of its end, which never rejects. */
  *#start(member: Member<Work>): Steps<Promise<void> | undefined> {
    const { job } = member
    if (job !== this.#batch.leader) yield* yieldToEventLoop()
    const steps = this.#apply(member)
    const applied =
      job.context && job !== this.#batch.leader
        ? job.context.runInAsyncScope(drive<void>, undefined, steps)
        : drive(steps)
    return isPromise(applied) ? applied : undefined
  }

  *#apply(member: Member<Work>): Steps<void> {
    const { places, request, settings, sync } = member.job
    const paths = places.map(({ path }) => path)
    const context = new EditContext(this.#batch.hold, settings.signal, sync)
    try {
      const [changes, value] =
        'edit' in request.work
          ? yield* context.run(
              request.work.edit,
              paths.map((path) => this.#next.get(path) as Buffer | undefined),
            )
          : [[request.work.content], undefined]
      for (const [index, change] of changes.entries()) {
        if (change !== undefined) this.#next.set(paths[index] as string, change ?? undefined)
      }
      member.outcome = { value }
    } catch (error) {
      member.outcome = { error }
    }
  }

  #changeOf(path: string): Change {
    const [before, next] = [this.#stored?.get(path), this.#next.get(path)]
    if (this.#stored && isSameContent(before, next as Buffer | undefined)) return undefined
    return next ?? null
  }
}

/** Content that comes piece by piece cannot be handed to the next call, and the others are about their own file. */
function isSharable({ request: { work }, settings }: Job<Work>): boolean {
  return (
    ('edit' in work || typeof work.content !== 'function') && settings.flag !== 'wx' && !settings.onStaged
  )
}

/** An `async` callback that waits for nothing outside the process is no reason for a commit of its own. */
function endsThisTurn(running: Promise<void>): Promise<boolean> {
  return new Promise((resolve) => {
    const turn = timers().setImmediate(resolve, false)
    running.then(() => {
      timers().clearImmediate(turn)
      resolve(true)
    })
  })
}
