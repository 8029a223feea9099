// Option `ifCorrupt: 'reset'`. It runs under the lock, and the change's own commit replaces the damaged file.
import { readVersion, writePlainly } from '@x/atomic-file/internal'
import { locate, type Steps, sidecar, sleep, tolerate } from '@x/core'
import { readBackup } from './backup.js'
import { draftOf } from './commit.js'
import type { Draft } from './document/draft.js'
import type { Settings } from './options.js'
import { SAVE_MS, timeLeft } from './saving.js'

/** Keeps the `damaged` bytes beside the file. Gives the draft to go on from: the backup's, or an empty one. */
export function* reset(
  error: Error,
  damaged: Buffer,
  settings: Settings,
  sync: boolean,
  needsDocument: boolean,
): Steps<Draft> {
  const { io, path } = yield* locate(settings.path, sync)
  // A file that is still being written is not corrupt.
  yield* sleep(yield* timeLeft(io, path, SAVE_MS, 'mtimeMs'), sync)
  const stats = yield* io.lstat(path)
  if (!stats || !(yield* readVersion(settings, sync))?.equals(damaged)) throw error

  const backup = yield* tolerate(readBackup(settings, sync), 'EJSONPARSE')
  if (needsDocument && !backup && settings.initial === undefined && !settings.defaults) throw error
  // The same damage gets the same name, so calls that fail after this do not pile up copies.
  const kept = sidecar(path, '', `.corrupt-${Math.floor(stats.ctimeMs)}-${stats.ino}`)
  // For its owner alone: the group's bits may be an ACL's mask.
  yield* writePlainly(kept, damaged, { mode: stats.mode & 0o600, chown: stats, isLenient: true }, sync)
  settings.onCorrupt?.(kept, error)
  return draftOf(backup, settings)
}
