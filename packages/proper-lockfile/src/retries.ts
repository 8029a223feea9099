// The schedule of the `retry` package, whose options proper-lockfile takes. This package has no dependencies,
// so that one override installs it. The timers are the global ones, which a user's test may have faked.
import { badArgument } from '@x/core'
import type { RetryOptions } from './options.js'

function* delaysOf(options: RetryOptions | number[]): Generator<number, undefined> {
  if (Array.isArray(options)) return void (yield* options)
  const { factor = 2, minTimeout = 1000, maxTimeout = Infinity, randomize, forever } = options
  const retries = 'retries' in options ? Math.ceil(options.retries ?? 0) : 10
  const count = forever ? Math.max(retries, 1) : retries
  do {
    for (let index = 0; index < count; index++) {
      yield Math.min(
        Math.round((randomize ? 1 + Math.random() : 1) * minTimeout * factor ** index),
        maxTimeout,
      )
    }
  } while (forever)
}

/** Tries again after any error, and in the end fails with the commonest. */
export async function withRetries<T>(
  retries: number | RetryOptions | number[],
  attempt: () => Promise<T>,
): Promise<T> {
  const options = typeof retries === 'number' ? { retries } : retries
  const { minTimeout = 1000, maxTimeout = Infinity, maxRetryTime, unref } = options as RetryOptions
  if (minTimeout > maxTimeout) throw badArgument('minTimeout is greater than maxTimeout')
  const deadline = Date.now() + (maxRetryTime || Infinity)
  const delays = delaysOf(options)
  const counts = new Map<string, number>()
  let commonest = { count: 0, error: undefined as unknown }
  for (;;) {
    try {
      return await attempt()
    } catch (error) {
      const count = (counts.get(String(error)) ?? 0) + 1
      counts.set(String(error), count)
      if (count >= commonest.count) commonest = { count, error }
    }
    const delay = delays.next().value
    if (delay === undefined || Date.now() >= deadline) throw commonest.error
    await new Promise((resolve) => {
      const timer = setTimeout(resolve, delay)
      if (unref) timer.unref?.()
    })
  }
}
