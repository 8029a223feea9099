import { type Entry, liveness, parseOwner, quietly, retryOnce, type Steps, self, wallClock } from '@x/core'
import { commitFile, type Writer, writerOf } from '../commit/commit.js'
import { overtakenError } from '../commit/errors.js'
import type { StagedFile } from '../commit/staged-file.js'
import { Target } from '../commit/target.js'
import { stampOf, type Version } from '../commit/version.js'
import { ChainLog } from './log.js'

/** A chain is landed once it is this old or this long. */
const LONGEST_MS = 100
const LONGEST_BYTES = 512 * 1024
/** Members that cannot be shown dead are given up after this long. */
const ABANDONED_MS = 60_000

/** Drafts of one file, each made from the one before by a different process. `close` is always called. */
export class Chain {
  /** This process has a draft in it. */
  isMember = false
  /** The seals that are known never to land. */
  readonly #void = new Set<string>()
  readonly #target: Target

  private constructor(
    { path, io }: Target,
    readonly log: ChainLog,
    private readonly baton: Entry,
  ) {
    // Members have no options that bear on the commit, and one who lands it for them must not bring its own.
    this.#target = new Target({ path, io, hasDirectory: true }, {})
  }

  static *start(target: Target, baton: Entry, base: Version): Steps<Chain> {
    const { io, stage } = target
    const log = yield* stage.add(io, () => ChainLog.create(io, logPathOf(target, baton)))
    const chain = new Chain(target, log, baton)
    try {
      yield* io.close(yield* io.open(chain.bellPath, 'wx', 0o600))
      yield* log.decide('base', base.stamp, wallClock(), (base.bytes as Buffer).toString('base64'))
      return chain
    } catch (error) {
      yield* chain.clear()
      yield* chain.close()
      throw error
    }
  }

  /** `undefined` if the baton has no log. */
  static *find(target: Target, baton: Entry): Steps<Chain | undefined> {
    const { io, stage } = target
    const log = (yield* stage.exists(io)) ? yield* ChainLog.open(io, logPathOf(target, baton)) : undefined
    if (!log) yield* io.unlink(baton.path)
    return log && new Chain(target, log, baton)
  }

  get bellPath(): string {
    return `${logPathOf(this.#target, this.baton)}b`
  }

  /** Whether a change can be made from the last draft, of the file as `target` has last seen it. */
  takesDrafts({ prior }: Target): boolean {
    const { state, members, base } = this.log
    return state === 'open' && members.length > 0 && base?.stamp === stampOf(prior) && !this.#isAbandoned()
  }

  get hasRoom(): boolean {
    return this.#age() < LONGEST_MS && this.log.length < LONGEST_BYTES
  }

  /** False if the chain has moved on since it had `count` drafts. */
  *add(bytes: Buffer, count: number): Steps<boolean> {
    const { log } = this
    yield* log.refresh()
    if (log.state !== 'open' || log.members.length !== count) return false
    // If this fails, the draft may be in the log all the same.
    this.isMember = true
    this.isMember = yield* log.decide('draft', self().token, bytes.toString('base64'))
    return this.isMember
  }

  /**
   * Brings the chain to its end, by an ordinary fenced commit of its last draft. `ELOCKLOST` if another member
   * got in the way. `unlock` is left out by a guest, who lands it while the lock's holder is in a slow callback.
   */
  *land(unlock?: () => Steps<void>): Steps<void> {
    const earlier = [...this.log.seals]
    let [mine, hasLanded] = ['', false]
    const judge = (version: Version): ReturnType<Writer['decide']> => {
      // Their staged files were made before our sweep, and the file shows that none was renamed.
      if (version.stamp === this.log.base?.stamp) for (const seal of earlier) this.#void.add(seal)
      return this.#judge(version, unlock === undefined)
    }
    try {
      yield* this.#target.examine()
      yield* commitFile(this.#target, {
        ...writerOf(unlock ? 'edit' : 'guest'),
        decide: ([version]) => judge(version as Version),
        beforeRename: (staged) =>
          this.#seal(staged, (stamp) => {
            mine = stamp
          }),
        landed: () => {
          hasLanded = true
          return this.#announce(unlock)
        },
      })
    } catch (error) {
      if (!Object(error).committed) this.#void.add(mine)
      throw error
    }
    if (hasLanded) yield* this.markSynced()
    else if (!this.log.isUndecided) yield* this.clear()
  }

  /** Does nothing if a member may be landing it. */
  *drop(code: string): Steps<void> {
    const { log } = this
    do yield* log.refresh()
    while (log.isUndecided && !this.#mayHaveLanded() && !(yield* log.decide('drop', code, 'certain')))
  }

  *markSynced(): Steps<void> {
    this.log.state = 'synced'
    yield* quietly(this.log.note('synced'))
    yield* this.clear()
  }

  /** Never fails. Members keep the log open, and need its name no longer. */
  *clear(): Steps<void> {
    const { io, stage } = this.#target
    for (const path of [logPathOf(this.#target, this.baton), this.baton.path, this.bellPath]) {
      yield* quietly(retryOnce(() => io.unlink(path)))
    }
    yield* stage.tidy(io)
  }

  close(): Steps<void> {
    return this.log.close()
  }

  /** Behind the fence, the file tells what has become of the chain: it is a sealed draft, the base, or neither. */
  *#judge(version: Version, isGuest: boolean): Steps<[Buffer | undefined] | undefined> {
    const { log } = this
    yield* log.refresh()
    // With no change, the commit just syncs the directory.
    if (log.state === 'landed' || (log.isUndecided && log.seals.includes(version.stamp))) return [undefined]
    if (!log.isUndecided || (isGuest && !log.working)) return undefined
    const isBase = version.stamp === log.base?.stamp && version.bytes?.toString('base64') === log.base.bytes
    if (isBase && log.members.length > 0 && !this.#isAbandoned()) return [log.draft]
    const certainty = this.#mayHaveLanded() ? 'uncertain' : 'certain'
    // With the baton gone, the change is likely to be another holder's, and not an editor's.
    const isEdited = !isBase && (yield* this.#target.io.lstat(this.baton.path))
    if (yield* log.decide('drop', isEdited ? 'EFILECHANGED' : 'ELOCKLOST', certainty)) return undefined
    throw overtakenError(this.#target.path)
  }

  /** From here no draft is taken, and whoever finds the file with this stamp knows that the chain has landed. */
  *#seal(staged: StagedFile, onStamp: (stamp: string) => void): Steps<void> {
    const stamp = yield* staged.stamp()
    onStamp(stamp)
    if (!(yield* this.log.decide('seal', stamp))) throw overtakenError(this.#target.path)
  }

  /** The note comes before the unlock, since the next writer replaces the file whose stamp would tell. */
  *#announce(unlock: (() => Steps<void>) | undefined): Steps<void> {
    const { io } = this.#target
    yield* quietly(retryOnce(() => this.log.note('landed')))
    yield* quietly(retryOnce(() => io.unlink(this.baton.path)))
    if (unlock) yield* unlock()
  }

  #mayHaveLanded(): boolean {
    return this.log.seals.some((seal) => !this.#void.has(seal))
  }

  #age(): number {
    return Math.abs(wallClock() - (this.log.base?.since ?? 0))
  }

  /** The changes of killed calls must not turn up long afterwards, when their users have seen them missing. */
  #isAbandoned(): boolean {
    if (this.isMember || this.#age() < LONGEST_MS) return false
    return this.#age() > ABANDONED_MS || this.log.members.every((token) => isDead(token))
  }
}

export const isDead = (token: string): boolean => liveness(parseOwner(token), true) === 'dead'

/** As a plain write's entry, it is left alone by every release while its owner lives, and then cleared. */
function logPathOf({ stage }: Target, baton: Entry): string {
  return baton.sibling('write', stage.path).path
}
