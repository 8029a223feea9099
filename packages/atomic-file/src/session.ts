import {
  type Awaitable,
  absolute,
  badArgument,
  isPromise,
  type PathLike,
  promiseRefused,
  quietly,
  type Steps,
  settle,
} from '@x/lock/internal'
import { type Change, type Fence, FileFence } from './commit/fence.js'
import { markCommitted, withPath } from './commit/outcome.js'
import { openVersion, Target } from './commit/target.js'
import { type Custody, planCustody, takeCustody } from './custody.js'
import type { CommitSettings, FileLock } from './options.js'
import { takeTurn } from './order.js'
import { JointFence } from './several/joint-fence.js'
import { MOST_FILES } from './several/pointer.js'

/**
 * Locks the files, runs `body`, and cleans up however it ends. Parent directories are created. The same
 * file twice is refused. `modes` gives each file a `mode` of its own.
 */
export function* transact<T>(
  files: readonly PathLike[],
  settings: CommitSettings & { lock?: FileLock; modes?: readonly (number | undefined)[] },
  sync: boolean,
  body: (session: Session) => Steps<T>,
): Steps<T> {
  const spelled = files.map((file) => absolute(file))
  const [first] = spelled
  if (!first || spelled.length > MOST_FILES) {
    throw badArgument(`A transaction takes 1 to ${MOST_FILES} files; got ${spelled.length}`, first)
  }
  const plan = planCustody(settings.lock, sync, first)
  const targets: Target[] = []
  for (const [index, path] of spelled.entries()) {
    targets.push(
      yield* Target.at(path, settings.modes ? { ...settings, mode: settings.modes[index] } : settings, sync),
    )
  }
  const ordered = targets.toSorted((a, b) => (a.path < b.path ? -1 : 1))
  const twice = ordered.find((target, index) => target.path === ordered[index + 1]?.path)
  if (twice) throw badArgument(`A transaction takes each file once; got ${twice.path} twice`, twice.path)

  const passes: (() => void)[] = []
  const passTurn = (): void => {
    for (const pass of passes) pass()
  }
  let session: Session | undefined
  try {
    for (const target of ordered) passes.push(yield* takeTurn(target.path, sync))
    for (const target of ordered) {
      yield* target.examine()
      yield* target.house()
    }
    session = new Session(targets, yield* takeCustody(plan, ordered, passTurn), passTurn)
    const result = yield* body(session)
    yield* session.end()
    return result
  } catch (error) {
    if (session) yield* quietly(session.end())
    throw withPath(error, first)
  } finally {
    passTurn()
  }
}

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
      if (target.io.local && process.platform !== 'win32') this.open.push({ target, fd: version.fd })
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
