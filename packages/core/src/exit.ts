import { quietly, runSync, type Steps } from './steps.js'

type Cleanup = () => Steps<unknown>

let pending: Set<Cleanup> | undefined

/** Runs blocking cleanup if this thread exits first, newest first. Gives the function that calls it off. */
export function atExit(cleanup: Cleanup): () => void {
  if (!pending) {
    pending = new Set()
    process.on('exit', () => {
      for (const each of [...(pending ?? [])].reverse()) runSync(quietly(each()))
    })
  }
  return pending.add(cleanup).delete.bind(pending, cleanup)
}
