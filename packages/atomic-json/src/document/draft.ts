import { badReturn, codeOf } from '@x/core'
import { JsonError, placeOf, sizeError } from '../errors.js'
import type { Checked, Editing, Format } from '../formats/format.js'
import { DEFAULT_FORMAT } from '../formats/json/json.js'
import { check } from './check.js'
import { differenceOf, readsBackAs } from './difference.js'
import { exceeds } from './encoding.js'
import { contextOf, documentOf, type Source, type TextSettings } from './source.js'

/** A file's document, opened for one change. */
export class Draft {
  /** The document to hand to a callback, or `undefined` if the source holds none. */
  readonly doc: unknown
  readonly editing: Editing

  constructor(
    readonly source: Source,
    readonly settings: TextSettings,
  ) {
    const { format = DEFAULT_FORMAT } = settings
    this.editing = format.open?.(source, settings) ?? open(source, settings, format)
    this.doc = this.editing.doc
  }

  /** Takes `next` as an edit of its document, which other places may follow. */
  edited(next: Checked): Checked {
    const { follow } = this.editing
    return follow ? { ...next, value: follow(next.value) } : next
  }

  /** The source that holds `next`: this draft's own, if nothing changed. */
  render(next: Checked, others: readonly Editing[] = []): Source {
    const { path, maxBytes } = this.settings
    const { encoding } = this.source
    const { text, plain } = this.editing.print(next, others)
    if (text === this.source.text) return this.source
    // No encoding takes more than three bytes for a UTF-16 unit.
    if ((text.length + 1) * 3 > maxBytes && exceeds(text, encoding, maxBytes)) throw sizeError(path, maxBytes)
    if (!plain) verify(text, next.value, this.settings)
    return { text, encoding, plain }
  }
}

/** Editing by `parse` and `print` alone. */
function open(source: Source, settings: TextSettings, format: Format): Editing {
  const doc = documentOf(source, settings)
  const before = documentOf(source, settings)
  const checked = (value: unknown): Checked => check(value, settings.path, format)
  return {
    doc,
    check: checked,
    isEdited: () => differenceOf(checked(doc).value, before) !== undefined,
    print({ value }) {
      if (!differenceOf(value, before)) return { text: source.text }
      const text = format.print(value, source.text, contextOf(settings))
      if (typeof text !== 'string') throw badReturn(`The format's print must return a string.`, settings.path)
      // An edit that changed nothing must not pass for one that was not needed.
      if (text !== '' && text === source.text) verify(text, value, settings)
      // An empty file would count as missing.
      return { text: text || '\n' }
    },
  }
}

/** Refuses a text that does not read back as the document that was asked for. */
function verify(text: string, wanted: unknown, settings: TextSettings): void {
  let place: string[] | undefined = []
  try {
    // In some formats the text of an empty document holds nothing.
    const found = documentOf({ text }, settings)
    place = differenceOf(wanted, found === undefined ? {} : found, readsBackAs)
  } catch (error) {
    if (codeOf(error) === 'EJSONLIMIT') throw error
  }
  if (!place) return
  const { path } = settings
  const problem = `${path} would not read back as the new document at ${placeOf(place)}, so nothing was written`
  throw new JsonError('EJSONEDIT', path, `${problem}. Make this change in an editor.`)
}
