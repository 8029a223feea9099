import type { Steps } from '@x/core'
import type { Content } from '../content.js'
import { type Aftermath, land } from './land.js'
import { removeFenced } from './removal.js'
import { StagedFile } from './staged-file.js'
import { sweep } from './sweep.js'
import type { Target } from './target.js'

/** A file's next content; `null` deletes it, and `undefined` leaves it as it is. */
export type Change = Content | null | undefined

/**
 * What makes a transaction safe without trusting its lock. Once `raise` has returned, the files may be
 * read: if another transaction changes one of them from then on, this one's `commit` fails.
 */
export interface Fence {
  raise(): Steps<void>
  /** Throws unless the files that were read since then are of one moment. One file always is. */
  confirm?(): Steps<void>
  /** `check` may call it off at the last moment. */
  commit(changes: readonly Change[], check: () => void, after: Aftermath): Steps<void>
  /** Always called, once. Never fails. `isFollowed` says that another caller is waiting for the lock. */
  lower(isFollowed: boolean): Steps<void>
}

/**
 * The fence for one file. Each transaction creates its staged file and then deletes everyone else's, so
 * of two that overlap, at least one has nothing left to rename.
 */
export class FileFence implements Fence {
  private staged: StagedFile | undefined

  constructor(private readonly target: Target) {}

  *raise(): Steps<void> {
    const { target } = this
    this.staged = yield* StagedFile.create(target, target.stage.newEntry('fence'))
    yield* sweep(target, this.staged.entry, true)
  }

  *commit([change]: readonly Change[], check: () => void, after: Aftermath): Steps<void> {
    const staged = this.staged as StagedFile
    if (change) yield* staged.seal(change)
    yield* land(this.target, this.apply(staged, change, check), after)
  }

  /** Says whether the file changed. */
  private *apply(staged: StagedFile, change: Change, check: () => void): Steps<boolean> {
    const { target } = this
    check()
    if (change) return yield* staged.publish()
    const removing = change === null && target.prior !== undefined
    yield* removing ? removeFenced(staged, (mine) => sweep(target, mine, true)) : staged.withdraw()
    return removing
  }

  *lower(isFollowed: boolean): Steps<void> {
    if (this.staged) yield* this.staged.discard(isFollowed)
  }
}
