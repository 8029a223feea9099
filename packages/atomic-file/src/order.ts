import { type Steps, Turns } from '@x/lock/internal'

const files = new Turns<string>()

/**
 * Waits for this thread's earlier async calls on a real path, and gives the function that lets the next
 * one start. A call passes its turn on early when it must wait for a lock or for its caller's code, as
 * either could be waiting for the next call.
 */
export function* takeTurn(path: string, sync: boolean): Steps<() => void> {
  if (sync) return () => {}
  const pass = yield* files.take(path)
  // An async function calls back only after it has returned, whether or not it had to wait.
  yield Promise.resolve()
  return pass
}
