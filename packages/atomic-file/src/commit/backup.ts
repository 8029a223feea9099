import { type Steps, tolerate } from '@x/core'
import { commitFile, writerOf } from './commit.js'
import { backupPathOf, Target } from './target.js'
import { isSameContent, readWhole } from './version.js'

/** Under the file's lock: makes its backup hold `bytes`, with the file's mode and owner. */
export function* updateBackup(file: Target, bytes: Buffer): Steps<void> {
  const { io, settings } = file
  const { fsync, preserve } = settings
  const backup = new Target(
    { io, path: backupPathOf(file.path), hasDirectory: true },
    { fsync, preserve },
    file.path,
  )
  if (settings.isBlank?.(bytes)) return
  yield* backup.examine()
  const kept = yield* io.lstat(backup.path)
  const mayMatch = kept?.size === bytes.length && kept.mode === backup.prior?.mode
  if (mayMatch && isSameContent(yield* tolerate(readWhole(backup), 'EACCES'), bytes)) return
  yield* commitFile(
    backup,
    writerOf('replace', () => bytes),
  )
}
