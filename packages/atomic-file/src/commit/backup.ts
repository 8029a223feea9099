// A backup that exists follows its file, whoever writes: a secret that leaves the one must leave the other.
import { codeOf, isPlanted, type Steps, tolerate } from '@x/core'
import { copyOf } from './across.js'
import { isSameContent } from './change.js'
import { Replacement } from './commit.js'
import { Target } from './target.js'
import { readWhole } from './version.js'

/**
 * Call it once the file has changed or, with option `backup`, has been found good. A caller that holds the lock
 * gives the file's `bytes`. Any other has them read behind the backup's fence, so that the last copy is the newest.
 */
export function* followWithBackup(file: Target, bytes?: Buffer): Steps<void> {
  const { io, settings, stage, backupPath: path } = file
  const kept = yield* io.lstat(path)
  if (!settings.backup && (!kept?.isFile() || isPlanted(kept, yield* io.lstat(stage.parent)))) return
  if (bytes && settings.isBlank?.(bytes)) return yield* file.removeBackup()
  const backup = new Target({ io, path }, { fsync: settings.fsync, preserve: settings.preserve }, file.path)
  yield* backup.examine()
  const mayMatch = bytes && kept?.size === bytes.length && kept.mode === backup.prior?.mode
  if (!backup.prior || (mayMatch && isSameContent(yield* tolerate(readWhole(backup), 'EACCES'), bytes)))
    return
  const commit = new Replacement(backup, 'fence')
  try {
    yield* commit.begin()
    yield* commit.replace(bytes ?? copyOf(io, file.path))
    yield* commit.finish()
  } catch (error) {
    // Whoever stopped us copies a later version.
    if (codeOf(error) !== 'ELOCKLOST') throw error
  } finally {
    yield* commit.close()
  }
}
