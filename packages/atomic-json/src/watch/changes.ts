// Notices that a file may have changed, through replacement, symlinks and a directory that comes and goes.
import type { FSWatcher } from 'node:fs'
import { fs, locate, paths, quietly, runAsync, type Steps, timers } from '@x/core'

/** Events do not come from network disks, missing directories or swapped links, so a poll stands behind them. */
const POLL_MS = 500

/**
 * Yields at once, whenever the file may have changed since it last did, and at each poll while `isUnsettled`.
 * Keeps the process alive until the loop is left or `signal` aborts, and then throws that one's reason.
 */
export async function* changesOf(
  file: string,
  signal: AbortSignal | undefined,
  isUnsettled?: () => boolean,
): AsyncGenerator<void> {
  let events: FSWatcher | undefined
  /** Which directory `events` watches, and for which name. */
  let watched = ''
  /** The file's identity and times as of the last yield, unless it must be looked at again. */
  let stamp: string | undefined
  let wake: ((value?: unknown) => void) | undefined
  const poll = timers().setInterval(() => wake?.(), POLL_MS)
  const stop = (): void => {
    timers().clearInterval(poll)
    events?.close()
    signal?.removeEventListener('abort', stop)
    wake?.()
  }

  /** Watches the real file's directory, as a watch on the file would end with its first replacement. */
  function listen(path: string): boolean {
    events?.close()
    try {
      events = fs.watch(paths.dirname(path), (_, name) => {
        if (name !== null && name !== paths.basename(path)) return
        stamp = undefined
        wake?.()
      })
      events.on('error', () => {
        watched = ''
      })
      return true
    } catch {
      // No directory yet, or no watches left: the poll does the work, and tries this again.
      return false
    }
  }

  function* survey(): Steps<string | undefined> {
    const { path, io } = yield* locate(file, false)
    const directory = yield* io.lstat(paths.dirname(path))
    const place = `${directory?.ino} ${directory?.birthtimeMs} ${path}`
    if (place !== watched) watched = listen(path) ? place : ''
    const stats = yield* io.lstat(path)
    // A missing file has no stamp: one that came before the look and went after it would leave that the same.
    return stats && `${place} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`
  }

  signal?.addEventListener('abort', stop)
  try {
    for (;;) {
      const woken = new Promise((resolve) => {
        wake = resolve
      })
      const now = await runAsync(quietly(survey()))
      signal?.throwIfAborted()
      if (!now || now !== stamp || isUnsettled?.()) {
        stamp = now
        yield
      }
      await woken
    }
  } finally {
    stop()
  }
}
