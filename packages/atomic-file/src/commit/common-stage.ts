// A stage costs more than a small write. So while a thread is writing many files, its plain writes share one in
// each directory. They need no fence, and so nothing of their own file's stage but that it is not there.
import { type Io, inside, type Steps } from '@x/core'
import { Stage } from './stage.js'
import { sweep } from './sweep.js'
import { Target } from './target.js'

/** It is the stage of a file of this name, which need not exist. */
const OWNER = 'x-writes'
export const COMMON_STAGE = `.${OWNER}.stage`

/** By its path, the writes that have an entry in one. */
export const commonStages = new Map<string, Set<Stage>>()

/** One write's use of it. The last to leave removes it. */
class CommonStage extends Stage {
  override readonly isCommon = true

  override *add<T>(io: Io, create: () => Steps<T>): Steps<T> {
    const made = yield* super.add(io, create)
    commonStages.set(this.path, (commonStages.get(this.path) ?? new Set<Stage>()).add(this))
    return made
  }

  override *tidy(io: Io): Steps<boolean> {
    const users = commonStages.get(this.path)
    users?.delete(this)
    if (users?.size) return false
    commonStages.delete(this.path)
    return (yield* super.tidy(io)) || (yield* sweepCommonStage(io, this.parent))
  }
}

export function* useCommonStage(target: Target): Steps<void> {
  const { io, stage } = target
  if (!(yield* stage.exists(io))) target.stage = new CommonStage(inside(stage.parent, OWNER))
}

/** Removes the copies that killed writers left, of whichever files, and says whether it is gone. It never fails. */
export function* sweepCommonStage(io: Io, directory: string): Steps<boolean> {
  const common = new Target({ io, path: inside(directory, OWNER) }, {})
  const { stage } = common
  try {
    if (yield* stage.exists(io)) yield* sweep(common, stage.newEntry('write'), yield* io.readdir(stage.path))
  } catch {
    // It may be another user's, or no stage at all.
  }
  return yield* stage.tidy(io)
}
