import { codeOf, explain } from '../errors.js'
import type { Io } from '../io.js'
import { liveness } from '../owner/liveness.js'
import { inside, paths } from '../paths.js'
import { patiently } from '../patiently.js'
import { platform } from '../platform/index.js'
import { quietly, type Steps, tolerate } from '../steps.js'
import type { Entry } from './entry.js'

export const SHARED_DIRECTORY_ADVICE =
  'Users who share a file need a directory that all of them can write and that is not sticky.'

/** What a deleted file is called in a `removal` entry, which is a directory. */
export const REMOVED = 'file'

/**
 * A sandbox may refuse renames between directories. An entry is then a link to its directory's parent, and its
 * file stands in that parent. It is always reached by this path, through the link, and so is lost with it.
 */
export const throughLink = ({ path, name }: Entry): string => inside(path, `.${name}`)

/**
 * Removes an entry, whoever's it is. Afterwards its owner cannot act on it: one that we may not remove, as in a
 * sticky directory, is an error unless that owner is dead.
 */
export function* evict(io: Io, entry: Entry): Steps<void> {
  const { kind, path, side, name } = entry
  try {
    const found = yield* io.lstat(path)
    if (kind !== 'removal') yield* patiently(io.sync, () => evictFile(io, entry))
    else if (found?.isDirectory() && (yield* tolerate(io.rmdir(path), 'ENOTEMPTY', 'EEXIST')) === undefined) {
      yield* io.unlink(inside(path, REMOVED))
      yield* io.rmdir(path)
    }
    if (found?.isSymbolicLink()) yield* quietly(io.unlink(inside(paths.dirname(side), `.${name}`)))
  } catch (error) {
    if (codeOf(error) !== 'EPERM' && codeOf(error) !== 'EACCES') throw error
    if (liveness(entry.owner, io.local) !== 'dead') throw explain(error, SHARED_DIRECTORY_ADVICE)
  }
}

function* evictFile(io: Io, { kind, path }: Entry): Steps<void> {
  try {
    yield* platform().evict(io, path)
  } catch (error) {
    // Where an open file cannot be replaced, a claim is no threat to a holder, and can be left to its owner.
    if (kind !== 'claim' || !platform().isPassing(error)) throw error
  }
}
