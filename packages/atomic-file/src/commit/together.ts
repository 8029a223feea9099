import { drive, type Steps } from '@x/core'

/** One thread of Node's four is left to the program. */
const AT_ONCE = 3

/**
 * Runs these at the same time, so that their flushes share the disk's wait; a sync caller runs them in turn.
 * Nothing is still under way when it throws the first error.
 */
export function* together(all: readonly Steps<unknown>[], sync: boolean): Steps<void> {
  if (sync) {
    for (const steps of all) yield* steps
    return
  }
  const errors: unknown[] = []
  let next = 0
  const work = async (): Promise<void> => {
    try {
      while (next < all.length && errors.length === 0) await drive(all[next++] as Steps<unknown>)
    } catch (error) {
      errors.push(error)
    }
  }
  yield Promise.all(Array.from({ length: AT_ONCE }, work))
  if (errors.length > 0) throw errors[0]
}
