import { codeOf, explain } from '../errors.js'
import type { Io } from '../io.js'
import { liveness } from '../owner/liveness.js'
import { patiently } from '../patiently.js'
import { platform } from '../platform/index.js'
import type { Steps } from '../steps.js'
import type { Entry } from './entry.js'

/**
 * Removes someone else's entry, and says whether it was still there. Afterwards its owner cannot act on
 * it: one that we may not remove, as in a sticky directory, is an error unless that owner is dead.
 */
export function* evict(io: Io, entry: Entry): Steps<boolean> {
  try {
    return yield* patiently(io.sync, () => evictOnce(io, entry))
  } catch (error) {
    if (codeOf(error) !== 'EPERM' && codeOf(error) !== 'EACCES') throw error
    if (liveness(entry.owner, io.local) === 'dead') return false
    throw explain(error, SHARED_DIRECTORY_ADVICE)
  }
}

function* evictOnce(io: Io, { kind, path }: Entry): Steps<boolean> {
  try {
    return yield* platform().evict(io, path)
  } catch (error) {
    // Where an open file cannot be replaced, a claim is no threat to a holder, and can be left to its owner.
    if (kind === 'claim' && !platform().replacesOpenFiles && platform().isPassing(error)) return false
    throw error
  }
}

export const SHARED_DIRECTORY_ADVICE =
  'Users who share a file need a directory that all of them can write and that is not sticky.'
