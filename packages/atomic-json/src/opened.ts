// One file's part in a change: from its bytes to the document that a callback gets, and back.
import { type KEEP, readVersion } from '@x/atomic-file/internal'
import { codeOf, type Steps } from '@x/core'
import { mentionBackup, refuseReset } from './backup.js'
import { changeOf, draftOf, isBlank } from './commit.js'
import { snapshot } from './document/check.js'
import { withDefaults, withoutDefaults } from './document/defaults.js'
import { differenceOf } from './document/difference.js'
import { Draft } from './document/draft.js'
import { documentOf, type Source } from './document/source.js'
import { JsonError } from './errors.js'
import type { Editing } from './formats/format.js'
import { isBehind, migrate, stamped } from './migrations.js'
import type { Settings } from './options.js'
import { reset } from './reset.js'
import { comesBack } from './saving.js'
import { resultOf, schemaError } from './schema.js'
import { newIssues } from './schema-issues.js'
import type { Form } from './types.js'

export interface Opened {
  readonly settings: Settings
  readonly bytes: Buffer | undefined
  /** Their text, or `undefined` if they are damaged. */
  readonly stored: Source | undefined
  /** The text that is edited: the file's own, its backup's or a migration's. */
  readonly draft: Draft
  /** Whether that text holds a document. */
  readonly exists: boolean
  readonly doc: unknown
}

/** A new document, and what a merge would need. A batch keeps a thousand, so it has no text that bytes can give. */
export interface Next {
  readonly settings: Settings
  readonly given: Buffer | undefined
  /** The text that was edited, where that is not the given one. */
  readonly base: Source | undefined
  readonly existed: boolean
  /** As readers will see it. */
  readonly value: unknown
  readonly change: Buffer | typeof KEEP
}

/** What stands in for a file without a document. In some formats one that exists and is empty needs no default. */
export function initialOf(settings: Settings, isThere?: boolean): unknown {
  const { path, defaults } = settings
  const { initial = defaults ? {} : isThere ? documentOf({ text: '\n' }, settings) : undefined } = settings
  if (initial !== undefined) return stamped(snapshot(initial, settings), settings)
  const message = `${path} is missing or holds no document. Create it, or pass \`initial\` to start from a default.`
  throw new JsonError('ENOENT', path, message)
}

/**
 * With the document that a callback expects: `initial` if there was none, of the current version, and with its
 * defaults. `asStored` leaves it as it is, `undefined` if there is none.
 */
export function* open(
  bytes: Buffer | undefined,
  settings: Settings,
  sync: boolean,
  asStored = false,
): Steps<Opened> {
  while (!bytes && (yield* comesBack(settings.path, sync)))
    bytes = yield* readVersion(settings, sync, isBlank)
  let draft: Draft
  let stored: Source | undefined
  try {
    draft = draftOf(bytes, settings)
    if (draft.doc === undefined && !asStored) yield* refuseReset(settings, sync)
    stored = draft.source
  } catch (error) {
    const mayReset = settings.ifCorrupt === 'reset' && /^(EJSONPARSE|ENOENT)$/.test(`${codeOf(error)}`)
    if (!mayReset || !bytes || 'documents' in Object(error)) throw yield* mentionBackup(error, settings, sync)
    draft = yield* reset(error as Error, bytes, settings, sync, !asStored)
  }
  const exists = draft.doc !== undefined
  let doc = exists || asStored ? draft.doc : initialOf(settings, !!bytes)
  if (settings.migrations && isBehind(doc, settings) && !asStored) {
    // From its own text, the migrated document is as good as stored: the callback's edits show against it.
    const checked = draft.editing.check(yield* migrate(doc, settings, sync))
    draft = new Draft(draft.render(draft.edited(checked)), settings)
    doc = draft.doc
  }
  if (settings.defaults && !asStored) doc = withDefaults(doc, settings.defaults)
  return { settings, bytes, stored, draft, exists, doc }
}

/** A new copy of the document as it was opened, without its defaults. */
export function before({ draft, doc }: Opened, settings: Settings): unknown {
  const found = documentOf(draft.source, settings)
  return found === undefined && doc !== undefined ? initialOf(settings, true) : found
}

/** Checks and prints the next document, which may hold parts of the `others` in a transaction. */
export function render(file: Opened, doc: unknown, others: readonly Editing[], form: Form): Next {
  const { settings, stored, draft } = file
  const { migrations, defaults } = settings
  const { check, follow, lends } = draft.editing
  let checked = check(migrations ? stamped(doc, settings) : doc)
  if (defaults)
    checked.value = withoutDefaults(checked.value, defaults, before(file, settings), lends?.origins)
  if (follow && form !== 'write') checked = draft.edited(checked)
  // An empty file that stands for an empty document is there already.
  const isWanted = (form === 'mutate' || form === 'write') && (settings.initial !== undefined || defaults)
  const staysAway =
    !isWanted && !file.exists && stored && !differenceOf(checked.value, before(file, settings))
  const source = staysAway ? stored : draft.render(checked, others)
  const value = defaults ? withDefaults(checked.value, defaults) : checked.value
  const base = draft.source === stored ? undefined : draft.source
  return { settings, given: file.bytes, base, existed: file.exists, value, change: changeOf(stored, source) }
}

/** Comes after `render`, so that nothing a schema does to the document can reach the file. */
export function* validate(file: Opened, value: unknown, sync: boolean): Steps<void> {
  const { settings } = file
  const { schema, path } = settings
  if (!schema) return
  let { issues } = yield* resultOf(schema, value, path, sync)
  if (!issues) return
  // A plain function stops at its first issue, which may hide a new one.
  const old = settings.validate === 'changes' && schema['~standard'] ? before(file, settings) : undefined
  if (old !== undefined) {
    const seen = withDefaults(old, settings.defaults)
    issues = newIssues(issues, value, (yield* resultOf(schema, seen, path, sync)).issues ?? [], seen)
    if (issues.length === 0) return
  }
  throw schemaError(issues, value, path, 'The new document for')
}
