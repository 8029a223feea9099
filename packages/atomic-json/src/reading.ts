import { editFile, readVersion } from '@x/atomic-file/internal'
import { clock, codeOf, paths, type Steps } from '@x/core'
import { findBackup, mentionBackup, refuseReset } from './backup.js'
import { fileOf } from './commit.js'
import { withDefaults } from './document/defaults.js'
import { documentOf, sourceOf } from './document/source.js'
import { copy } from './document/tree.js'
import { editing } from './editing.js'
import { isBehind, migrate } from './migrations.js'
import { initialOf } from './opened.js'
import type { Settings } from './options.js'
import { comesBack, GRACE_MS, SAVE_MS } from './saving.js'
import { parseWith } from './schema.js'

/** What one look at a file gave. `bytes` and `doc` are both `undefined` for a missing one. */
export interface Reading {
  bytes?: Buffer | undefined
  doc?: unknown
  error?: Error
}

/** The last file that stayed missing. Its neighbours get no grace for a while, or filling a cache would crawl. */
let miss = { path: '', until: 0 }

export function* reading(settings: Settings, sync: boolean): Steps<unknown> {
  const { path } = settings
  let found = yield* stored(settings, sync)
  if (found.doc !== undefined) return yield* outputFor(found.doc, settings, sync)
  const hasBackup = settings.backup && (yield* findBackup(path, sync))
  const isBusy =
    clock() < miss.until && path !== miss.path && paths.dirname(path) === paths.dirname(miss.path)
  // A save may have begun during the first read, or the file and its backup both have been created since.
  do found = yield* stored(settings, sync)
  while (!found.bytes && (yield* comesBack(path, sync, isBusy ? 0 : GRACE_MS)))
  const { bytes, doc, error } = found
  if (doc !== undefined) return yield* outputFor(doc, settings, sync)
  if (!bytes) miss = { path, until: clock() + SAVE_MS }
  if (settings.ifCorrupt === 'reset' && (error ? codeOf(error) === 'EJSONPARSE' : bytes && hasBackup)) {
    // A change that changes nothing resets the file, unless another caller has done so meanwhile.
    const repair = editing.bind(undefined, [{ ...settings, schema: undefined }], () => {}, 'mutate')
    return yield* outputFor(yield* editFile(fileOf(settings), repair, sync), settings, sync)
  }
  if (error) throw yield* mentionBackup(error, settings, sync)
  if (hasBackup) yield* refuseReset(settings, sync)
  return yield* outputFor(initialOf(settings, !!bytes), settings, sync)
}

/** Waits while a file that was only just written is blank or does not parse, and parses each version once. */
function* stored(settings: Settings, sync: boolean): Steps<Reading> {
  let last: Reading = {}
  const bytes = yield* readVersion(settings, sync, (version) => {
    last = parsed(version, settings)
    return last.doc === undefined
  })
  return bytes === last.bytes ? last : parsed(bytes, settings)
}

export function parsed(bytes: Buffer | undefined, settings: Settings): Reading {
  try {
    return { bytes, doc: documentOf(sourceOf(bytes, settings), settings) }
  } catch (error) {
    return { bytes, error: error as Error }
  }
}

/** What a reader gets for a stored document. It takes no lock, so it migrates only its own copy. */
export function* outputFor(found: unknown, settings: Settings, sync: boolean): Steps<unknown> {
  let doc = isBehind(found, settings) ? yield* migrate(found, settings, sync) : found
  // What a migration gives may hold its program's own objects.
  if (doc !== found && settings.defaults) doc = copy(doc)
  return yield* parseWith(settings.schema, withDefaults(doc, settings.defaults), settings.path, sync)
}
