// What TOML, YAML and dotenv do alike: they are made of lines, and a change is a list of splices.
import { differenceOf, readsBackAs } from '../../document/difference.js'
import type { Editing, Format, FormatContext, Printed } from '../format.js'
import { type Change, type Language, openText } from './editing.js'
import { lineEndingOf } from './lines.js'
import type { Outline } from './original.js'
import { type Splice, spliceLines } from './splice.js'
import { editError, plainCopy, sameValue } from './values.js'

/** A change of an outline's text, which is empty or ends with a line ending. */
export interface Source<Text extends Outline> extends Change<Text> {
  text: string
  eol: string
}

export const endLine = (text: string): string =>
  /^$|[\r\n]/.test(text.slice(-1)) ? text : text + lineEndingOf(text)

/** An `edit` made of splices. `unend` takes the last line ending off again, for a file that had none. */
export function splicing<Text extends Outline>(
  splicesFor: (source: Source<Text>, next: unknown) => Splice[],
  unend = (edited: string, _source: Source<Text>): string => edited.replace(/(?:\r\n?|\n)$/, ''),
): Language<Text>['edit'] {
  return (change, next) => {
    const { saved, path } = change
    const { text, value } = change.outline
    if (sameValue(value, next)) return saved || '\n'
    const source = { ...change, text, eol: lineEndingOf(text) }
    let splices: Splice[]
    try {
      splices = splicesFor(source, next)
    } catch (error) {
      // Some hundreds of levels use up the stack.
      throw error instanceof RangeError ? editError(path, [], 'it is nested too deeply') : error
    }
    const edited = spliceLines(text, splices, { start: 0, end: text.length })
    // The same text would pass for a change that was not needed, and would not be parsed again.
    if (edited === text && differenceOf(next, value, readsBackAs))
      throw editError(path, [], 'no edit of its text gives that document')
    // A file of no bytes holds no document, which is not the same as an empty one.
    return (saved === text ? edited : unend(edited, source)) || source.eol
  }
}

export function textFormat(language: Language, read: (text: string, path: string) => unknown): Format {
  const open = ({ text }: Printed, context: FormatContext): Editing => openText(language, text, context)
  return {
    ...language,
    maxBytes: 16 * 1024 * 1024,
    parse: (text, { path, bigint }) => (text === '' ? undefined : plainCopy(read(text, path), path, bigint)),
    print: (value, text, context) => open({ text }, context).print({ value, native: false }, []).text,
    open,
  }
}
