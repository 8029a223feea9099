// Tells a file that is missing from one that another program has taken away, to write it anew.
import { clock, type Io, locate, paths, quietly, type Steps, sleep, wallClock } from '@x/core'

/** How long another program is given to finish a save. */
export const SAVE_MS = 1000
/** A program that deletes a file and writes it anew, as git does, leaves no sign but its directory's time. */
export const GRACE_MS = 100

/** How much is left of the `ms` that follow an entry's last write, or with `'ctimeMs'` its last rename too. */
export function* timeLeft(io: Io, path: string, ms: number, time: 'mtimeMs' | 'ctimeMs'): Steps<number> {
  const age = wallClock() - ((yield* quietly(io.lstat(path)))?.[time] ?? 0)
  return Math.abs(age) < ms ? Math.min(ms - age, ms) : 0
}

/**
 * Waits for a missing file while an old version has only just been moved aside, as editors do, and for
 * `graceMs` after any change to its directory.
 */
export function* comesBack(file: string, sync: boolean, graceMs = 0): Steps<boolean> {
  const { io, path } = yield* locate(file, sync)
  let wait = graceMs && (yield* timeLeft(io, paths.dirname(path), graceMs, 'mtimeMs'))
  for (const suffix of ['~', '.bak', '.old']) {
    wait = Math.max(wait, yield* timeLeft(io, path + suffix, SAVE_MS, 'ctimeMs'))
  }
  for (const until = clock() + wait; clock() < until; ) {
    yield* sleep(5, sync)
    if (yield* io.lstat(path)) return true
  }
  return false
}
