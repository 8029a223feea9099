import { explain } from './errors.js'
import { platform } from './platform/index.js'
import type { Steps } from './steps.js'
import { clock, sleep } from './time.js'

/** How long a virus scanner, an indexer or a deletion is given to let go of a file. */
const PATIENCE_MS = 2000
/** Busy readers leave only short gaps, which many tries find and long pauses do not. */
const LEAST_TRIES = 300

/** Runs `attempt` again for as long as it fails with an error that the system says will pass. */
export function* patiently<T>(sync: boolean, attempt: () => Steps<T>): Steps<T> {
  for (let tries = 1, until: number | undefined; ; tries++) {
    try {
      return yield* attempt()
    } catch (error) {
      if (!platform().isPassing(error)) throw error
      until ??= clock() + PATIENCE_MS
      if (tries >= LEAST_TRIES && clock() > until)
        throw explain(error, 'Is it read-only, or open in another program?')
    }
    // The shortest sleep can last 15 ms.
    if (tries % 3 === 0) yield* sleep(Math.min(tries / 3, 10), sync)
  }
}
