// What the formats do alike in a change: hand out a copy, learn what became of it, and edit the old text.
import { check } from '../../document/check.js'
import type { Checked, Editing, Format, FormatContext } from '../format.js'
import { comparerOf } from './compare.js'
import { type Lineage, lineageOf } from './lineage.js'
import { restoreIntegers } from './long-integers.js'
import { type Outline, originalOf } from './original.js'

/** What a format's editor is told about one change. */
export interface Change<Text extends Outline> extends FormatContext {
  /** The text as it is in the file. An outline's may have had its last line ended. */
  saved: string
  outline: Text
  lineage: Lineage<Text>
}

export interface Language<Text extends Outline = Outline> extends Pick<Format, 'name' | 'holds'> {
  /** Throws if the text is not valid. */
  outline(text: string, context: FormatContext): Text
  /** The text for `next`, with as much of the old as it can keep. */
  edit(change: Change<Text>, next: unknown): string
  /** `next`, with what its changes imply for other places. */
  follow?(outline: Text, next: unknown, lineage: Lineage): unknown
}

export function openText(language: Language, saved: string, context: FormatContext): Editing {
  const { name, edit, follow } = language
  const { path, bigint } = context
  const outline = language.outline(saved, context)
  const original = originalOf(outline, path, bigint)
  original.editor = edit
  const { doc, origins } = original
  const checked = (value: unknown): Checked => {
    original.stopWatching()
    return check(value, path, { name, holds: outline.holds ?? language.holds }, origins)
  }
  return {
    doc: saved === '' ? undefined : doc,
    lends: original,
    check: checked,
    follow: follow && ((next) => follow(outline, next, lineageOf([original], next, comparerOf(origins)))),
    isEdited: () => !comparerOf(origins).same(outline.value, checked(doc).value),
    print({ value }, others) {
      const files = [...new Set([original, ...others.flatMap(({ lends }) => lends ?? [])])]
      const allOrigins = files.length > 1 ? new Map(files.flatMap((file) => [...file.origins])) : origins
      const comparer = comparerOf(allOrigins)
      const olds = files.map((file) => file.outline.value)
      const next = bigint ? value : restoreIntegers(olds, value, comparer, path)
      // Text is of use only to the editor of its own format.
      const lenders = files.filter(({ editor }) => editor === edit)
      return { text: edit({ ...context, saved, outline, lineage: lineageOf(lenders, next, comparer) }, next) }
    },
  }
}
