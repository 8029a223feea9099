import { type Awaitable, isPromise, platform, promiseRefused, type Steps, settle } from '@x/core'
import { type Change, type Fence, FileFence } from './commit/fence.js'
import { markCommitted, withPath } from './commit/outcome.js'
import { openVersion, type Target } from './commit/target.js'
import type { Custody } from './custody.js'
import { JointFence } from './several/joint-fence.js'

/**
 * Transactions on some files, one after another under one lock. Each begins with `read` or `begin`, and
 * ends with `commit` or, for the last, `finish`. One that is not ended changes nothing.
 */
export class Session {
  private fence: Fence | undefined
  /** The versions that were read. Held open, their blocks are freed after the lock, not under it. */
  private readonly open: { target: Target; fd: number }[] = []
  private committed = false

  constructor(
    private readonly targets: readonly Target[],
    private readonly custody: Custody,
    /** Lets this thread's later calls on these files go ahead. Call it before waiting for a user's code. */
    readonly passTurn: () => void,
  ) {}

  /** The files' real paths, in the caller's order. */
  get paths(): string[] {
    return this.targets.map((target) => target.path)
  }

  /** Aborts if the lock is lost. It is made on first use, so hand it out through a getter. */
  get signal(): AbortSignal {
    return this.custody.signal
  }

  /** Begins a transaction that does not depend on what the files hold. */
  *begin(): Steps<void> {
    const { targets } = this
    yield* this.tidy()
    for (const target of targets) yield* target.examine()
    this.fence = targets.length === 1 ? new FileFence(targets[0] as Target) : new JointFence(targets)
    yield* this.fence.raise()
  }

  /** Begins a transaction, and gives each file's bytes; `undefined` for a missing one. */
  *read(): Steps<(Buffer | undefined)[]> {
    yield* this.begin()
    const contents: (Buffer | undefined)[] = []
    for (const target of this.targets) {
      const version = yield* openVersion(target, target.settings.checkSize)
      target.prior = version?.stats
      contents.push(version?.bytes)
      if (!version) continue
      // Windows, and a network disk, do not replace an open file quietly.
      if (target.io.local && platform().replacesOpenFiles) this.open.push({ target, fd: version.fd })
      else yield* target.io.close(version.fd)
    }
    if (this.fence?.confirm) yield* this.fence.confirm()
    return contents
  }

  /** Waits for what a user's callback returned, if that is a promise. A sync session refuses one. */
  *await<T>(returned: Awaitable<T>): Steps<T> {
    if (!isPromise(returned)) return returned
    const { io, path } = this.targets[0] as Target
    if (io.sync) throw promiseRefused(returned, 'The callback', path)
    this.passTurn()
    return yield* settle(returned as PromiseLike<T>)
  }

  /** Makes one change for each file, durably, and keeps the lock. Only a lone file can be deleted. */
  commit(changes: readonly Change[]): Steps<void> {
    return this.apply(changes, false)
  }

  /** As `commit`, but frees the lock as early as is safe. Nothing may follow it. */
  finish(changes: readonly Change[]): Steps<void> {
    return this.apply(changes, true)
  }

  *end(): Steps<void> {
    yield* this.tidy()
    try {
      yield* this.custody.end()
    } catch (error) {
      throw this.committed ? markCommitted(error) : error
    }
  }

  private *apply(changes: readonly Change[], isLast: boolean): Steps<void> {
    const { fence, targets } = this
    if (!fence) throw new Error('A commit must follow read() or begin()')
    try {
      yield* fence.commit(changes, () => this.custody.check(), {
        unlock: () => this.conclude(changes, isLast),
        tidy: () => this.tidy(),
      })
      this.committed ||= changes.some((change) => change !== undefined)
    } catch (error) {
      throw withPath(error, (targets[0] as Target).path)
    } finally {
      yield* this.tidy()
    }
  }

  private *conclude(changes: readonly Change[], isLast: boolean): Steps<void> {
    for (const [index, { io, path, prior, settings }] of this.targets.entries()) {
      // A mode that was asked for also applies to a file whose content stays.
      if (changes[index] !== undefined || !prior || settings.mode === undefined) continue
      if ((prior.mode ^ settings.mode) & 0o7777) yield* io.chmod(path, settings.mode & 0o7777)
    }
    if (isLast) yield* this.custody.end()
  }

  private *tidy(): Steps<void> {
    const { fence } = this
    this.fence = undefined
    for (const { target, fd } of this.open.splice(0)) yield* target.freeing.close(fd)
    if (fence) yield* fence.lower(this.custody.isFollowed)
  }
}
