// What TOML, YAML and dotenv do alike: read exactly, find what changed, and splice that into the old text.
import type { Format, FormatContext } from '../format.js'
import { lineEndingOf } from './lines.js'
import { restoreIntegers } from './long-integers.js'
import { applySplices, type Splice } from './splice.js'
import { plainCopy, sameValue } from './values.js'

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
  return {
    ...traits,
    parse: (text, { path, bigint }) =>
      text === '' ? undefined : plainCopy(read(text, path), text.length, path, bigint),
    print(value, previous, context) {
      const old = read(previous, context.path)
      const next = context.bigint ? value : restoreIntegers(old, value, context.path)
      if (previous !== '' && sameValue(old, next)) return previous
      const eol = lineEndingOf(previous)
      const missingEnd = previous === '' || /[\r\n]/.test(previous.slice(-1)) ? '' : eol
      const source = { ...context, text: previous + missingEnd, eol, endsMidLine: missingEnd !== '' }
      const edited = applySplices(source.text, edit(source, old, next), { start: 0, end: source.text.length })
      confirm?.(edited, next, source)
      const trimmed = edited.slice(0, edited.length - missingEnd.length)
      // A file of no bytes holds no document, which is not the same as an empty one.
      return trimmed === '' ? eol : trimmed
    },
  }
}
