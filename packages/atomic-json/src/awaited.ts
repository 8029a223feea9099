import { type Awaitable, isPromise, promiseRefused, type Steps, settle } from '@x/core'

/** Waits for what a user's code returned, if that is a promise. A sync call refuses one. */
export function awaited<T>(returned: Awaitable<T>, sync: boolean, source: string, path: string): Steps<T> {
  if (sync && isPromise(returned)) throw promiseRefused(returned, source, path)
  return settle(returned)
}
