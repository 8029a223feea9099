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
  return first.done ? first.value : resume(steps, first.value)
}

async function resume<T>(steps: Steps<T>, pending: PromiseLike<unknown>): Promise<T> {
  for (;;) {
    const next = await pending.then(
      (value) => steps.next(value),
      (error) => steps.throw(error),
    )
    if (next.done) return next.value
    pending = next.value
  }
}

/** Runs steps for an async caller. */
export async function runAsync<T>(steps: Steps<T>): Promise<T> {
  try {
    return await drive(steps)
  } catch (error) {
    throw traceToCaller(error, runAsync)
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
export function promiseRefused(promise: PromiseLike<unknown>, source: string, path?: string): TypeError {
  promise.then(undefined, () => {})
  const message = `${source} returned a promise, which a ...Sync function cannot wait for. Use the async form.`
  return badReturn(message, path)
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

/** For cleanup that others depend on and that is safe to repeat: one passing fault does not stop it. */
export function* retryOnce<T>(work: () => Steps<T>): Steps<T> {
  try {
    return yield* work()
  } catch {
    return yield* work()
  }
}
