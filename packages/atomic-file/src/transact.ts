import { absolute, badArgument, type PathLike, quietly, type Steps } from '@x/core'
import { withPath } from './commit/outcome.js'
import { Target } from './commit/target.js'
import { type Plan, planCustody, takeCustody } from './custody.js'
import type { CommitSettings, FileLock } from './options.js'
import { takeTurn } from './order.js'
import { Session } from './session.js'
import { MOST_FILES } from './several/pointer.js'

interface TransactSettings extends CommitSettings {
  lock?: FileLock
  /** Gives each file a `mode` of its own. */
  modes?: readonly (number | undefined)[]
}

/** Locks the files, runs `body`, and cleans up however it ends. Parent directories are created. */
export function* transact<T>(
  files: readonly PathLike[],
  settings: TransactSettings,
  sync: boolean,
  body: (session: Session) => Steps<T>,
): Steps<T> {
  const spelled = files.map((file) => absolute(file))
  const first = spelled[0]
  if (!first || spelled.length > MOST_FILES) {
    throw badArgument(`A transaction takes 1 to ${MOST_FILES} files; got ${spelled.length}`, first)
  }
  const plan = planCustody(settings.lock, sync, first)
  let session: Session | undefined
  try {
    session = yield* openSession(yield* targetsAt(spelled, settings, sync), plan)
    const result = yield* body(session)
    yield* session.end()
    return result
  } catch (error) {
    if (session) yield* quietly(session.end())
    throw withPath(error, first)
  } finally {
    session?.passTurn()
  }
}

function* targetsAt(paths: string[], settings: TransactSettings, sync: boolean): Steps<Target[]> {
  const { modes } = settings
  const targets: Target[] = []
  for (const path of paths) {
    targets.push(
      yield* Target.at(path, modes ? { ...settings, mode: modes[targets.length] } : settings, sync),
    )
  }
  return targets
}

function* openSession(targets: Target[], plan: Plan): Steps<Session> {
  const ordered = inLockOrder(targets)
  const passTurn = yield* takeTurns(ordered, plan.settings.sync)
  try {
    for (const target of ordered) {
      yield* target.examine()
      yield* target.createParents()
    }
    return new Session(targets, yield* takeCustody(plan, ordered, passTurn), passTurn)
  } catch (error) {
    passTurn()
    throw error
  }
}

/** Refuses the same file twice. */
function inLockOrder(targets: Target[]): Target[] {
  if (targets.length === 1) return targets
  const ordered = targets.toSorted((a, b) => (a.path < b.path ? -1 : 1))
  const twice = ordered.find((target, index) => target.path === ordered[index + 1]?.path)
  if (twice) throw badArgument(`A transaction takes each file once; got ${twice.path} twice`, twice.path)
  return ordered
}

function* takeTurns(ordered: Target[], sync: boolean): Steps<() => void> {
  const passes: (() => void)[] = []
  for (const target of ordered) passes.push(yield* takeTurn(target.path, sync))
  return () => {
    for (const pass of passes) pass()
  }
}
