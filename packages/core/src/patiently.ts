import { explain } from './errors.js'
import { platform } from './platform/index.js'
import type { Steps } from './steps.js'
import { clock, sleep } from './time.js'

/** How long a virus scanner, an indexer or a deletion is given to let go of a file. */
const PATIENCE_MS = 2000

/** Runs `attempt` again for as long as it fails with an error that the system says will pass. */
export function* patiently<T>(sync: boolean, attempt: () => Steps<T>): Steps<T> {
  for (let pause = 1, until: number | undefined; ; pause = Math.min(pause * 2, 50)) {
    try {
      return yield* attempt()
    } catch (error) {
      if (!platform().isPassing(error)) throw error
      until ??= clock() + PATIENCE_MS
      if (clock() > until) throw explain(error, 'Is it read-only, or open in another program?')
    }
    yield* sleep(pause, sync)
  }
}
