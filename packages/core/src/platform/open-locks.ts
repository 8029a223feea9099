import { codeOf } from '../errors.js'
import type { Steps } from '../steps.js'
import type { Probes } from './platform.js'

/** A lock that `open` takes when it is given a flag. */
export interface OpenLock {
  /** Flags that fail while a holder has the file. */
  probe: number
  /** Flags that fail while a probe has the file. */
  rival: number
  /** The code of that failure. */
  busy: string
}

/**
 * Whether a holder has the file. A runtime or a disk may ignore the flags, and then every file would look
 * free, so "free" is believed only if the probe is seen to keep a rival out. Otherwise `undefined`.
 */
export function* isLocked(io: Probes, path: string, lock: OpenLock): Steps<boolean | undefined> {
  const opened: number[] = []
  try {
    for (const flags of [lock.probe, lock.rival]) opened.push(yield* io.openOnce(path, flags))
  } catch (error) {
    if (codeOf(error) === lock.busy) return opened.length === 0
  } finally {
    for (const fd of opened) yield* io.close(fd)
  }
  return undefined
}
