// One file's part in a change: from its bytes to the document that a callback gets, and back.
import type { Steps } from '@x/core'
import { mentionBackup, refuseReset } from './backup.js'
import { decoded, encoded } from './commit.js'
import { type Checked, check } from './document/check.js'
import { differenceOf } from './document/difference.js'
import { Draft } from './document/draft.js'
import { documentOf, type Source } from './document/source.js'
import { copy } from './document/tree.js'
import { missingError } from './errors.js'
import { isBehind, migrate, stamped } from './migrations.js'
import type { Settings } from './options.js'
import { resultOf, schemaError } from './schema.js'
import { newIssues } from './schema-issues.js'

/** What stands in for a file without a document. In some formats one that exists and is empty needs no default. */
export function initialOf(settings: Settings, bytes?: Buffer): unknown {
  const { path, format, initial = bytes && documentOf({ text: '\n' }, settings) } = settings
  if (initial === undefined) throw missingError(path)
  return stamped(copy(check(initial, path, format).value), settings)
}

export class Opened {
  /** Whether the file held a document. */
  readonly exists: boolean
  doc: unknown
  readonly #stored: Source
  #draft: Draft
  /** What the draft was made from, if that is a migration's result and not the stored text. */
  #migrated: Source | undefined

  private constructor(
    readonly settings: Settings,
    private readonly bytes: Buffer | undefined,
    private readonly sync: boolean,
  ) {
    this.#stored = decoded(bytes, settings)
    this.#draft = new Draft(this.#stored, settings)
    this.doc = this.#draft.doc
    this.exists = this.doc !== undefined
  }

  /** With the document as it is stored, `undefined` if there is none. */
  static *from(bytes: Buffer | undefined, settings: Settings, sync: boolean): Steps<Opened> {
    try {
      return new Opened(settings, bytes, sync)
    } catch (error) {
      throw yield* mentionBackup(error, settings, sync)
    }
  }

  /** Makes `doc` what a callback expects: `initial` if there was none, and of the current version. */
  *prepare(): Steps<void> {
    const { settings, sync } = this
    if (!this.exists) {
      yield* refuseReset(settings, sync)
      this.doc = initialOf(settings, this.bytes)
    }
    if (!isBehind(this.doc, settings)) return
    // From its own text, the migrated document is as good as stored: the callback's edits show against it.
    this.#migrated = this.#draft.render(this.#draft.check(yield* migrate(this.doc, settings, sync)))
    this.#draft = new Draft(this.#migrated, settings)
    this.doc = this.#draft.doc
  }

  /** Whether the callback has changed `doc` in place. */
  isEdited(): boolean {
    return this.exists ? this.#draft.isEdited() : this.isChange(this.check(this.doc))
  }

  /** Whether the next document differs from the one that the callback was given. */
  isChange(next: Checked): boolean {
    return differenceOf(next.value, this.#before()) !== undefined
  }

  /** Checks the next document, which may hold parts of the `others` in a transaction. */
  check(value: unknown, others: readonly Opened[] = []): Checked {
    return this.#draft.check(
      stamped(value, this.settings),
      others.map((other) => other.#draft),
    )
  }

  /** The bytes for the next document, or `undefined` if they are the file's own. */
  render(next: Checked, others: readonly Opened[] = []): Buffer | undefined {
    return encoded(
      this.#stored,
      this.#draft.render(
        next,
        others.map((other) => other.#draft),
      ),
    )
  }

  /** Comes after `render`, so that nothing a schema does to the document can reach the file. */
  *validate({ value }: Checked): Steps<void> {
    const { schema, validate, path } = this.settings
    if (!schema) return
    let { issues } = yield* resultOf(schema, value, path, this.sync)
    if (!issues) return
    const before = validate === 'changes' ? this.#before() : undefined
    if (before !== undefined) {
      issues = newIssues(
        issues,
        value,
        (yield* resultOf(schema, before, path, this.sync)).issues ?? [],
        before,
      )
      if (issues.length === 0) return
    }
    throw schemaError(issues, value, path, 'The new document for')
  }

  /** A new copy of the document as it was before the callback. */
  #before(): unknown {
    const { settings } = this
    const doc = documentOf(this.#migrated ?? this.#stored, settings)
    return doc === undefined && this.doc !== undefined ? initialOf(settings, this.bytes) : doc
  }
}
