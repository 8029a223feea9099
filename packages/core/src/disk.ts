import { codeOf } from './errors.js'
import { Io, NOT_PERMITTED } from './io.js'
import { platform } from './platform/index.js'
import { isGranted, isRefusal } from './probe.js'
import type { Steps } from './steps.js'
import { clock } from './time.js'

/** Mounts and links change, so an answer is asked for again after this long. */
const REMEMBER_MS = 2000
const MOST_REMEMBERED = 1000
const known = new Map<string, { local: boolean; until: number }>()

/**
 * Whether an existing directory is known to be on a local disk. The question itself could hang on a
 * network disk, so an async caller asks it in the thread pool.
 */
export function* isLocal(directory: string, sync: boolean): Steps<boolean> {
  const remembered = known.get(directory)
  if (remembered && clock() < remembered.until) return remembered.local
  let local = false
  try {
    if (isGranted({ name: 'sys', kind: 'statfs' }))
      local = yield* platform().isLocal(new Io(sync, false), directory)
  } catch (error) {
    // Where the question may not be asked, what is safe on a network disk is safe on any.
    if (!isRefusal(error) && !NOT_PERMITTED.includes(codeOf(error) ?? '')) throw error
  }
  if (known.size >= MOST_REMEMBERED) known.clear()
  known.set(directory, { local, until: clock() + REMEMBER_MS })
  return local
}
