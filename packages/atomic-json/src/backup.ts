// @x/atomic-file copies each committed version beside the file. This tells of that copy, and brings it back.
import { type Edit, editFile, readVersion, Target } from '@x/atomic-file/internal'
import { codeOf, locate, quietly, type Steps } from '@x/core'
import { fileOf } from './commit.js'
import { documentOf, sourceOf } from './document/source.js'
import { JsonError } from './errors.js'
import type { Settings } from './options.js'

/** The path of the file's backup, if it has one. A link there is none: it could lead to any secret. */
export function* findBackup(file: string, sync: boolean): Steps<string | undefined> {
  const { io, backupPath } = new Target(yield* locate(file, sync), {})
  return (yield* io.lstat(backupPath))?.isFile() ? backupPath : undefined
}

const adviceFor = (backup: string): string =>
  `Its last good version is in the backup ${backup}: restore() or "atomic-json restore" brings that back`

/** Makes a parse error say that there is a backup. */
export function* mentionBackup(error: unknown, { path }: Settings, sync: boolean): Steps<unknown> {
  const backup = codeOf(error) === 'EJSONPARSE' && (yield* quietly(findBackup(path, sync)))
  if (backup) (error as Error).message += ` ${adviceFor(backup)}.`
  return error
}

/** For a file without a document. Starting again from the defaults would overwrite its backup too. */
export function* refuseReset({ path, backup: isKept }: Settings, sync: boolean): Steps<void> {
  const backup = isKept && (yield* findBackup(path, sync))
  if (!backup) return
  const message = `${path} is missing or holds no document. ${adviceFor(backup)}. To start afresh, delete the backup.`
  throw new JsonError('ENOENT', path, message)
}

/** Replaces the file, whatever it holds, with its backup. */
export function restore(settings: Settings, sync: boolean): Steps<void> {
  const { path, settings: commit } = fileOf(settings)
  const request = { path, settings: { ...commit, checkSize: undefined, isBlank: () => false } }
  return editFile(request, () => restoring(settings, sync), sync)
}

function* restoring(settings: Settings, sync: boolean): ReturnType<Edit<void>> {
  const bytes = yield* readBackup(settings, sync)
  if (bytes) return { changes: [bytes], result: undefined }
  const message = `${settings.path} has no backup. One is kept from the first change that is made with the option "backup".`
  throw new JsonError('ENOENT', settings.path, message)
}

/** The backup's bytes, if there is one and it holds a document. */
export function* readBackup(settings: Settings, sync: boolean): Steps<Buffer | undefined> {
  const path = yield* findBackup(settings.path, sync)
  if (!path) return undefined
  const ofBackup = { ...settings, path }
  const bytes = yield* readVersion(ofBackup, sync)
  return documentOf(sourceOf(bytes, ofBackup), ofBackup) === undefined ? undefined : bytes
}
