// The way in for every writer: find the real files, wait in their lines, and then lead a batch or be taken along.
import { badArgument, enter, lineOf, locateAll, type Place, runAsync, type Steps, systemError } from '@x/core'
import { Batch, type Perform } from './batch.js'
import type { Call } from './call.js'

/** Gives the call's result once its change is durable. A sync call does not queue. */
export function* submit<Work>(call: Call<Work>, perform: Perform<Work>): Steps<unknown> {
  const { requests, sync, lock } = call
  try {
    const paths: string[] = []
    for (const { path } of requests) {
      if (/\/\.{0,2}$/.test(path)) throw systemError('EISDIR', path, "names a directory. Give a file's path.")
      paths.push(path)
    }
    // In one order, so that calls which name the same files share their search.
    const sorted = paths.length > 1 ? paths.toSorted() : paths
    const found = yield* locateAll(sorted, sync)
    const real = new Set<string>()
    for (const path of paths) {
      const place = found[sorted.indexOf(path)] as Place
      if (place.isDescriptor)
        throw systemError(
          'EINVAL',
          path,
          'stands for an open file, which would be cut off. Use node:fs for it.',
        )
      if (real.has(place.path))
        throw badArgument(`A transaction takes each file once; got ${place.path} twice`, place.path)
      real.add(place.path)
      call.places.push(place)
    }
    call.left()
    call.perform = perform
    if (sync) yield* new Batch([call], true).run()
    else {
      for (const path of real) call.files.push(lineOf(path))
      for (const line of call.files) enter(line, call)
      const isPassing = !isFirst(call) && (yield* waitInLine(call))
      if (!call.batch) void runAsync(new Batch([call], false, !isPassing).run())
      if (!call.answer) {
        call.answered = new Promise((resolve) => {
          call.onAnswer = resolve
        })
        yield call.answered
      }
    }
  } finally {
    call.leave()
    if (lock?.isLent) yield* lock.end()
  }
  const { answer = { value: undefined } } = call
  if ('error' in answer) throw answer.error
  return answer.value
}

function isFirst(call: Call): boolean {
  for (const { waiters, working } of call.files)
    if (working.size > 0 || waiters.values().next().value !== call) return false
  return true
}

/** Until a batch has taken it along, or it can lead one. True if it passes earlier calls to do so. */
function* waitInLine(call: Call): Steps<boolean> {
  const { lock } = call
  call.context = new (process.getBuiltinModule('node:async_hooks').AsyncResource)('FileCall')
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
