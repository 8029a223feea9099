import type { FSWatcher } from 'node:fs'
import { fs, type Steps, sleep, timers } from '@x/core'

/** For a caller that can get no event. */
const POLL_MS = 1

/**
 * Waits for a chain's end, at which an empty file is deleted. Watching the log instead would wake every
 * member at every record. `close` is always called.
 */
export class Bell {
  hasRung = false
  #watcher: FSWatcher | undefined
  #wake = (): void => {}

  constructor(
    path: string,
    private readonly sync: boolean,
  ) {
    if (sync) return
    const ring = (): void => {
      this.hasRung = true
      this.close()
      this.#wake()
    }
    try {
      this.#watcher = fs.watch(path, ring).on('error', ring)
    } catch {
      // It has rung already, or there are no watches left.
    }
  }

  /** May end early. */
  *wait(ms: number): Steps<void> {
    if (!this.#watcher) return yield* sleep(POLL_MS, this.sync)
    let timer: NodeJS.Timeout | undefined
    yield new Promise<void>((resolve) => {
      this.#wake = resolve
      timer = timers().setTimeout(resolve, ms)
    })
    timers().clearTimeout(timer)
  }

  close(): void {
    this.#watcher?.close()
    this.#watcher = undefined
  }
}
