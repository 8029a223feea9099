// What TOML, YAML and dotenv do alike: read exactly, find what changed, and splice that into the old text.

import { type Checked, check } from '../../document/check.js'
import type { Format, FormatContext } from '../format.js'
import { lineEndingOf } from './lines.js'
import { restoreIntegers } from './long-integers.js'
import { applySplices, type Splice } from './splice.js'
import { editError, plainCopy, sameValue } from './values.js'

/** A text that is being changed. */
export interface Source extends FormatContext {
  /** Empty, or ends with a line ending. */
  text: string
  eol: string
  /** Whether the file itself lacks that last line ending, and will again. */
  endsMidLine: boolean
}

export interface Language extends Omit<Format, 'parse' | 'print'> {
  /** The document, with a BigInt for each integer past 2^53. */
  read(text: string, path: string): unknown
  /** What it takes to make a source that holds `old` hold `next`. */
  edit(source: Source, old: unknown, next: unknown): Splice[]
  /** Throws if the edited text is wrong for a reason that the user should be told. */
  confirm?(edited: string, next: unknown, source: Source): void
}

export function textFormat({ read, edit, confirm, ...traits }: Language): Format {
  const documentFrom = (parsed: unknown, text: string, { path, bigint }: FormatContext): unknown =>
    text === '' ? undefined : plainCopy(parsed, text.length, path, bigint)

  function rewrite(previous: string, old: unknown, value: unknown, context: FormatContext): string {
    const next = context.bigint ? value : restoreIntegers(old, value, context.path)
    if (previous !== '' && sameValue(old, next)) return previous
    const eol = lineEndingOf(previous)
    const missingEnd = previous === '' || /[\r\n]/.test(previous.slice(-1)) ? '' : eol
    const source = { ...context, text: previous + missingEnd, eol, endsMidLine: missingEnd !== '' }
    const edited = applySplices(source.text, edit(source, old, next), { start: 0, end: source.text.length })
    confirm?.(edited, next, source)
    // The same text would pass for a change that was not needed, and would not be parsed again.
    if (edited === source.text && previous !== '')
      throw editError(context.path, [], 'no edit of its text gives that document')
    // A file of no bytes holds no document, which is not the same as an empty one.
    return edited.slice(0, edited.length - missingEnd.length) || eol
  }

  return {
    ...traits,
    parse: (text, context) => documentFrom(read(text, context.path), text, context),
    print: (value, text, context) => rewrite(text, read(text, context.path), value, context),
    // What the parser gave serves as the old document, which spares a change one parse and one copy.
    open({ text }, context) {
      const old = read(text, context.path)
      const doc = documentFrom(old, text, context)
      const checked = (value: unknown): Checked => check(value, context.path, traits)
      return {
        doc,
        check: checked,
        isEdited: () => !sameValue(old, checked(doc).value),
        print: ({ value }) => ({ text: rewrite(text, old, value, context) }),
      }
    },
  }
}
