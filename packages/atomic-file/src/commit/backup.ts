import { type Steps, sidecar, tolerate } from '@x/core'
import { commitFile, writerOf } from './commit.js'
import { syncDirectory } from './directory.js'
import { Target } from './target.js'
import { isSameContent, readWhole } from './version.js'

/** Where option `backup` keeps a copy of the file at this real path. */
export function backupPathOf(path: string): string {
  return sidecar(path, '', '.last-good')
}

/** Under the file's lock: makes its backup hold `bytes`, with the file's mode and owner. A deletion deletes both. */
export function* updateBackup(file: Target, bytes: Buffer | undefined): Steps<void> {
  const { io, settings } = file
  const { fsync, preserve } = settings
  const backup = new Target(
    { io, path: backupPathOf(file.path), hasDirectory: true },
    { fsync, preserve },
    file.path,
  )
  if (!bytes) {
    if ((yield* io.unlink(backup.path)) && file.syncsDirectory) yield* syncDirectory(io, file.stage.parent)
    return
  }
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
