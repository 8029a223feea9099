import { badReturn, codeOf, traceToCaller } from './errors.js'

/**
 * A protocol, written once for sync and async callers. It yields a promise wherever an async caller
 * must wait; on behalf of a sync caller it blocks instead, and so never yields.
 *
 * On a hot path, write steps as a method or a top-level function: each evaluation of a `function*`
 * expression makes a new prototype, which defeats V8's inline caches wherever its steps go.
 */
export type Steps<T> = Generator<PromiseLike<unknown>, T, unknown>

export type Awaitable<T> = T | PromiseLike<T>

export function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function'
}

/** `await`, for steps. A plain value costs no turn. */
export function* settle<T>(value: Awaitable<T>): Steps<T> {
  return (isPromise(value) ? yield value : value) as T
}

/** Runs steps, and gives a promise only if they had to wait. */
export function drive<T>(steps: Steps<T>): T | Promise<T> {
  const first = steps.next()
  return first.done ? first.value : runAsync(steps, first)
}

/** Runs steps for an async caller, or from where `drive` has `begun` them. */
export async function runAsync<T>(steps: Steps<T>, begun?: IteratorResult<unknown, T>): Promise<T> {
  try {
    let next = begun ?? steps.next()
    while (!next.done) {
      let resume: (value: unknown) => IteratorResult<unknown, T> = steps.next
      let value: unknown
      try {
        value = await next.value
      } catch (error) {
        resume = steps.throw
        value = error
      }
      next = resume.call(steps, value)
    }
    return next.value
  } catch (error) {
    throw begun ? error : traceToCaller(error, runAsync)
  }
}

/** Runs steps for a sync caller. */
export function runSync<T>(steps: Steps<T>): T {
  try {
    let next = steps.next()
    while (!next.done) next = steps.throw(promiseRefused(next.value, 'A backend or callback of a sync call'))
    return next.value
  } catch (error) {
    throw traceToCaller(error, runSync)
  }
}

/** The error for a promise that a sync caller cannot wait for. The promise can no longer crash the process. */
function promiseRefused(promise: PromiseLike<unknown>, source: string, path?: string): TypeError {
  promise.then(undefined, () => {})
  const message = `${source} returned a promise, which a ...Sync function cannot wait for. Use the async form.`
  return badReturn(message, path)
}

/** Waits for what a user's code returned, if that is a promise. A sync call refuses one. */
export function awaited<T>(returned: Awaitable<T>, sync: boolean, source: string, path: string): Steps<T> {
  if (sync && isPromise(returned)) throw promiseRefused(returned, source, path)
  return settle(returned)
}

/** Gives `undefined` in place of an error with one of these codes. */
export function* tolerate<T>(steps: Steps<T>, ...codes: string[]): Steps<T | undefined> {
  try {
    return yield* steps
  } catch (error) {
    if (codes.includes(codeOf(error) ?? '')) return undefined
    throw error
  }
}

/** For work whose failure must not hide an earlier error, or spoil a result that already stands. */
export function* quietly<T>(steps: Steps<T>): Steps<T | undefined> {
  try {
    return yield* steps
  } catch {
    return undefined
  }
}
