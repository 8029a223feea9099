import { quietly, runSync, type Steps } from './steps.js'

let pending: Set<() => Steps<unknown>> | undefined

/** Runs blocking cleanup if this thread exits first, newest first. Gives the function that calls it off. */
export function atExit(cleanup: () => Steps<unknown>): () => void {
  if (!pending) {
    const all = new Set<() => Steps<unknown>>()
    pending = all
    process.on('exit', () => {
      for (const each of [...all].reverse()) runSync(quietly(each()))
    })
  }
  pending.add(cleanup)
  return () => pending?.delete(cleanup)
}
