// A batch's changes, applied one after another in memory. Each call starts from what the one before it left, so
// one that throws is undone by ignoring it.
import { block, clock, codeOf, context, drive, dueTurn, isPromise, type Steps, timers } from '@x/core'
import { type Change, type Content, type Contents, isSameContent, KEEP, REMOVE } from '../commit/change.js'
import type { Commit } from '../commit/commit.js'
import { changedError } from '../commit/errors.js'
import { type Batch, isSharable } from './batch.js'
import type { Call } from './call.js'
import { type Edit, EditContext, type Edited } from './edit.js'
import type { FileLocking } from './locking.js'

/** An edit, or a change whatever the file holds; and what has come of it, once it has been applied. */
export interface Work {
  edit?: Edit<unknown> | undefined
  changes?: readonly Change[] | undefined
  /** For several files, or one for which other processes wait: how it is committed. */
  commitFor?: (batch: Batch<Work>) => Commit | undefined
  /** What the edit was given. Its changes stand only on the same. */
  given?: Contents
  redo?: Edited<unknown>['redo']
  /** Its edit has had to wait. It never rejects. */
  running?: Promise<void> | undefined
}

/** By real path: what each file is to hold. */
export type Draft = Map<string, Content | undefined>

/** After this long a round takes no more calls, and other processes get their turn at the lock. */
const SLICE_MS = 100

/** Applies the batch's first call to the draft, and as many more as can share its commit. */
export function* applyAll(batch: Batch<Work>, draft: Draft): Steps<void> {
  const { current: first, targets } = batch
  const until = clock() + SLICE_MS
  let changer: Call<Work> | undefined
  const accepts = ({ work, settings }: Call<Work>): boolean =>
    clock() <= until &&
    isSharable(work.changes?.[0], settings) &&
    isSharable(first.work.changes?.[0], first.settings) &&
    (settings.newMode === first.settings.newMode || targets.every(({ prior }) => prior))

  for (let call: Call<Work> | undefined = first; call; call = batch.take(accepts)) {
    const { work, places } = call
    const turn = call === first || batch.sync ? undefined : dueTurn()
    if (turn) yield turn
    if (batch.isSuperseded) return
    batch.current = call
    if (batch.hold) batch.hold.scope = call
    const contents: (Buffer | undefined)[] = []
    for (const { path } of places) contents.push(draft.get(path) as Buffer | undefined)
    if (work.edit && !work.given) {
      call.restsOn = changer
      start(batch, call, work.edit, contents)
      // What is done is committed and answered before a slow callback is awaited, as that may be waiting for it.
      if (work.running && !(yield endsThisTurn(work.running))) {
        if (batch.isSuperseded) return
        if (call !== first) return void batch.count--
        block(call)
      }
    }
    if (work.running) yield work.running
    if (batch.isSuperseded) return
    if (work.given !== contents && work.given?.some((bytes, index) => !isSameContent(bytes, contents[index])))
      yield* redo(batch, call, contents)
    call.outcome ??= { value: undefined }
    if ('error' in call.outcome) continue
    for (const [index, { path }] of places.entries()) {
      const change = work.changes?.[index] ?? KEEP
      if (change === KEEP) continue
      draft.set(path, change === REMOVE ? undefined : change)
      changer = call
    }
    // What follows a deletion makes a new file, which must not get the old one's mode.
    if (work.changes?.[0] === REMOVE) return
  }
}

/** Runs an edit up to its first wait, in its caller's async context. */
function start(batch: Batch<Work>, call: Call<Work>, edit: Edit<unknown>, contents: Contents): void {
  const steps = applying(batch, call, edit, contents)
  call.work.given = contents
  let applied: unknown
  if (batch.sync) {
    call.isCalling = true
    context.callbacks++
    applied = drive(steps)
  } else if (call.context) applied = call.context.runInAsyncScope(call.callBack, call, drive, steps)
  else applied = call.callBack(drive, steps)
  if (isPromise(applied)) call.work.running = applied as Promise<void>
}

function* applying(
  batch: Batch<Work>,
  call: Call<Work>,
  edit: Edit<unknown>,
  contents: Contents,
): Steps<void> {
  const { work, settings, lock } = call
  const { hold, sync } = batch
  const editing = new EditContext(sync, () => [
    (lock as FileLocking).lentSignal ?? hold?.signal,
    settings.signal,
  ])
  try {
    const isFirstRun = !call.outcome
    const { changes, result, redo } = yield* edit(contents, editing)
    if (isFirstRun && settings.signal?.aborted) throw settings.signal.reason
    work.changes = changes
    work.redo = redo ?? work.redo
    call.outcome = { value: result }
  } catch (error) {
    call.outcome = { error }
  }
  work.running = undefined
  editing.isOver = true
  editing.linked?.unlink()
  call.endCallback()
}

/** For a call whose edit has run on something else than the files now hold. It never runs twice. */
function* redo(batch: Batch<Work>, call: Call<Work>, contents: Contents): Steps<void> {
  const { work, restsOn, outcome, places } = call
  const before = restsOn?.answer ?? restsOn?.outcome
  const lost = before && 'error' in before && !Object(before.error).committed ? before : undefined
  const hasFailed = outcome !== undefined && 'error' in outcome
  if (lost && codeOf(lost.error) !== 'EFILECHANGED') call.outcome = lost
  else if (work.redo && !hasFailed) {
    start(batch, call, work.redo, contents)
    if (work.running) yield work.running
  } else if (!hasFailed || (restsOn ? lost : codeOf(outcome.error) !== 'EFILECHANGED')) {
    const index = contents.findIndex((bytes, at) => !isSameContent(bytes, work.given?.[at]))
    call.outcome = { error: changedError(places[index]?.path ?? call.path) }
  }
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
