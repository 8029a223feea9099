import { readVersion } from '@x/atomic-file/internal'
import type { Steps } from '@x/core'
import { findBackup, mentionBackup, refuseReset } from './backup.js'
import { documentOf, sourceOf } from './document/source.js'
import { isBehind, migrate } from './migrations.js'
import { initialOf } from './opened.js'
import { type Settings, sizeCheck } from './options.js'
import { parseWith } from './schema.js'

export function* reading(settings: Settings, sync: boolean): Steps<unknown> {
  let [doc, bytes] = yield* stored(settings, sync)
  if (doc === undefined && settings.backup && (yield* findBackup(settings.path, sync))) {
    // The file and its backup may both have been created since it was read.
    ;[doc, bytes] = yield* stored(settings, sync)
    if (doc === undefined) yield* refuseReset(settings, sync)
  }
  return yield* outputFor(doc === undefined ? initialOf(settings, bytes) : doc, settings, sync)
}

function* stored(settings: Settings, sync: boolean): Steps<[doc: unknown, bytes: Buffer | undefined]> {
  const bytes = yield* readVersion(settings.path, sync, sizeCheck(settings))
  try {
    return [documentOf(sourceOf(bytes, settings), settings), bytes]
  } catch (error) {
    throw yield* mentionBackup(error, settings, sync)
  }
}

/** What a reader gets for a stored document. It takes no lock, so it migrates only its own copy. */
export function* outputFor(found: unknown, settings: Settings, sync: boolean): Steps<unknown> {
  const doc = isBehind(found, settings) ? yield* migrate(found, settings, sync) : found
  return yield* parseWith(settings.schema, doc, settings.path, sync)
}
