import { parse, TomlError } from 'smol-toml'
import { isDate } from '../../document/tree.js'
import { depthError, MAX_DEPTH, parseError } from '../../errors.js'
import type { Format } from '../format.js'
import { nextLine } from '../shared/lines.js'
import { textFormat } from '../shared/text-format.js'
import { editDocument } from './edit.js'
import { isRealDay } from './write.js'

/** TOML 1.0 and 1.1. A date is read as a `Date`, and a change keeps the rest of the file as it is. */
export function toml(): Format {
  return textFormat({
    name: 'TOML',
    maxBytes: 16 * 1024 * 1024,
    holds: (value) => typeof value === 'number' || (isDate(value) && !Number.isNaN(value.getTime())),
    read,
    edit: editDocument,
  })
}

function read(text: string, path: string): unknown {
  // The file's own mark is gone by now, and the parser would pass over a second.
  if (text[0] === '\ufeff') throw parseError(path, text, 0, 'it has two byte order marks', 'TOML')
  // The parser takes February 30 for a day in March. It refuses day 99, unless that is in a string or a comment.
  const probe = text.replace(/\d{4}-\d\d-(?:29|3[01])/g, (day) =>
    isRealDay(day) ? day : `${day.slice(0, -2)}99`,
  )
  if (probe !== text) parseText(probe, path)
  return parseText(text, path)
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
    throw parseError(
      path,
      text,
      offset,
      /^\r(?!\n)/.test(text.slice(offset)) ? 'a line ends in CR without LF' : cause,
      'TOML',
    )
  }
}
