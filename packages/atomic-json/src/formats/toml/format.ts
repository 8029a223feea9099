import { parse, TomlError } from 'smol-toml'
import { isDate } from '../../document/tree.js'
import { depthError, JsonError, MAX_DEPTH, parseError } from '../../errors.js'
import type { Format } from '../format.js'
import type { Language } from '../shared/editing.js'
import { nextLine } from '../shared/lines.js'
import { endLine, splicing, textFormat } from '../shared/text-format.js'
import { editDocument } from './edit.js'
import { outline, type TomlText, tokenEnd } from './outline.js'

const TOML: Language<TomlText> = {
  name: 'TOML',
  holds: (value) => typeof value === 'number' || (isDate(value) && !Number.isNaN(value.getTime())),
  outline: (text, { path }) => outline(endLine(text), read(text, path)),
  edit: splicing(editDocument),
}

/** TOML 1.0 and 1.1. A date is read as a `Date`, and a change keeps the rest of the file as it is. */
export const toml = (): Format => textFormat(TOML, read)

function read(text: string, path: string): unknown {
  // The file's own mark is gone by now, and the parser would pass over a second.
  if (text[0] === '\ufeff') throw parseError(path, text, 0, 'it has two byte order marks', 'TOML')
  limitTables(text, path)
  // The parser takes February 30 for a day in March. It refuses day 99, unless that is in a string or a comment.
  const probe = text.replace(/\d{4}-\d\d-(?:29|3[01])/g, (day) =>
    new Date(day).getUTCDate() === Number(day.slice(-2)) ? day : `${day.slice(0, -2)}99`,
  )
  if (probe !== text) parseText(probe, path)
  return parseText(text, path)
}

const MOST_TABLES = 1_000_000

/** A dot or a brace can make a table, which takes the parser a hundred times the memory of its text. */
function limitTables(text: string, path: string): void {
  const marks = /["'#{.=\],\n]/g
  for (let [tables, dots] = [0, 0]; marks.test(text); marks.lastIndex = tokenEnd(text, marks.lastIndex - 1)) {
    const mark = text.charAt(marks.lastIndex - 1)
    tables += mark === '{' ? 1 : '=]'.includes(mark) ? dots : 0
    dots = mark === '.' ? dots + 1 : `"'`.includes(mark) ? dots : 0
    if (dots === MAX_DEPTH) throw depthError(path)
    if (tables <= MOST_TABLES) continue
    const message = `${path} has more than ${MOST_TABLES} inline tables and dots in keys. Split it.`
    throw new JsonError('EJSONLIMIT', path, message)
  }
}

function parseText(text: string, path: string): unknown {
  try {
    // A string of several lines has the same value whichever line endings the file was saved with.
    return parse(text.replaceAll('\r\n', '\n'), { integersAsBigInt: 'asNeeded', maxDepth: MAX_DEPTH })
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    // The rest of the message quotes the file.
    const cause = /: (.*)/.exec(error.message)?.[1] ?? ''
    if (cause.includes('excessively nested')) throw depthError(path)
    let offset = 0
    for (let line = 1; line < error.line; line++) offset = nextLine(text, offset)
    offset += error.column - 1
    const isLoneCr = /^\r(?!\n)/.test(text.slice(offset))
    throw parseError(path, text, offset, isLoneCr ? 'a line ends in CR without LF' : cause, 'TOML')
  }
}
