// The way in for every writer: find the real files, wait in their lines, and then lead a batch or be taken along.
import { badArgument, enter, lineOf, locateAll, type Place, runAsync, type Steps, systemError } from '@x/core'
import { Batch, type Perform } from './batch.js'
import type { Call } from './call.js'

/** Gives the call's result once its change is durable. A sync call does not queue. */
export function* submit<Work>(call: Call<Work>, perform: Perform<Work>): Steps<unknown> {
  const { sync, lock } = call
  try {
    yield* locateFiles(call)
    call.left()
    call.perform = perform
    if (sync) yield* new Batch([call], true).run()
    else {
      const [line] = call.files
      for (const each of call.files) enter(each, call)
      if (!isFirst(call)) {
        call.context = new (process.getBuiltinModule('node:async_hooks').AsyncResource)('FileCall')
        // While its line is only at work, no timeout runs and nobody is passed.
        if (
          call.files.length === 1 &&
          !line?.isBlocked &&
          !call.isNested &&
          !call.settings.signal &&
          !lock?.signal
        )
          yield call.park()
      }
      const isPassing = !call.batch && !isFirst(call) && (yield* waitInLine(call))
      if (!call.batch) void runAsync(new Batch([call], false, !isPassing).run())
      if (!call.answer) yield call.park()
    }
  } finally {
    call.leave()
    if (lock?.isLent) yield* lock.end()
  }
  const { answer = { value: undefined } } = call
  if ('error' in answer) throw answer.error
  return answer.value
}

function* locateFiles(call: Call): Steps<void> {
  const paths: string[] = []
  for (const { path } of call.requests) {
    if (/\/\.{0,2}$/.test(path)) throw systemError('EISDIR', path, "names a directory. Give a file's path.")
    paths.push(path)
  }
  // In one order, so that calls which name the same files share their search.
  const sorted = paths.toSorted()
  const found = yield* locateAll(sorted, call.sync)
  const real: string[] = []
  call.places = [...found]
  for (const path of paths) {
    const place = found[sorted.indexOf(path)] as Place
    if (place.isDescriptor)
      throw systemError(
        'EINVAL',
        path,
        'stands for an open file, which would be cut off. Use node:fs for it.',
      )
    if (real.includes(place.path))
      throw badArgument(`A transaction takes each file once; got ${place.path} twice`, place.path)
    call.places[real.push(place.path) - 1] = place
  }
  if (!call.sync) call.files = real.map(lineOf)
}

function isFirst(call: Call): boolean {
  for (const { waiters, working } of call.files)
    if (working.size > 0 || waiters.values().next().value !== call) return false
  return true
}

/** Until a batch has taken it along, or it can lead one. True if it passes earlier calls to do so. */
function* waitInLine(call: Call): Steps<boolean> {
  const { lock } = call
  // Only a call with a lock or a callback can be waiting for a later one, so it knows the rule.
  const mayPass = (): boolean => {
    const earlier = call.files.flatMap(({ working, waiters }) =>
      [working, waiters].map((set) => set.values().next().value),
    )
    return (
      (earlier as (Call | undefined)[]).find((each) => each !== call && each?.lock)?.lock?.letsPass(call) ??
      false
    )
  }
  const isTurn = (): boolean => call.batch !== undefined || isFirst(call) || (call.isNested && mayPass())
  try {
    if (lock && call.isNested) yield* lock.prepare(call)
    if (!(yield* call.waitUntil(isTurn, lock && (() => lock.announce(call))))) {
      call.leave()
      throw yield* (lock as NonNullable<Call['lock']>).timedOut(call)
    }
  } catch (error) {
    // Once it is in a batch, that answers for it.
    if (!call.batch) throw error
  }
  return !call.batch && !isFirst(call)
}
