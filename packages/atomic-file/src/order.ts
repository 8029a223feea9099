import { locate, type Place, paths, type Steps, Turns } from '@x/core'

const spellings = new Turns<string>()
const files = new Turns<string>()

/** Async calls end in call order, also where their paths differ by `./`, `../` or doubled slashes. */
export function* locateInOrder(path: string, sync: boolean): Steps<Place> {
  const pass = sync ? undefined : yield* spellings.take(paths.normalize(path))
  try {
    return yield* locate(path, sync)
  } finally {
    pass?.()
  }
}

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
