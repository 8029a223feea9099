// Parses JSON that may have comments and trailing commas. This file only checks the text and takes those
// out. JSON.parse then builds the value, in a fraction of the memory that JavaScript would need for it.

import { isContainer, Numeral } from '../../document/tree.js'
import { depthError, MAX_DEPTH, parseError } from '../../errors.js'
import { keysOf } from '../shared/values.js'
import { bareEnd, closes, opens, spaceEnd, stringStop, tokenEnd, triviaEnd } from './tokens.js'

/** A document or a part of one, and its place in a text. `value` is never handed to a callback that edits. */
export interface Syntax {
  text: string
  /** `undefined` when the text holds only comments and white space. */
  value: unknown
  start: number
  end: number
  /** For the offset of each long container, the offset just past it. */
  ends: Map<number, number>
}

/** Gives what a number in the text becomes, or `undefined` for the nearest double. */
type NumberReader = (spelling: string) => unknown

export const asBigInt: NumberReader = (spelling) =>
  Number.isSafeInteger(Number(spelling)) || !/^-?\d+$/.test(spelling) ? undefined : BigInt(spelling)

export const asSpelled: NumberReader = (spelling) =>
  spelling === String(Number(spelling)) && !asBigInt(spelling) ? undefined : new Numeral(spelling)

/** A container up to this long is scanned again when its end is wanted. */
const SHORT = 256

/** What other programs and people leave in a JSON file, by how the fault starts. */
const STRAYS: [RegExp, string][] = [
  [/^-?(NaN|Infinity)\b/, 'JSON has only finite numbers'],
  [/^#/, 'a comment starts with // or /*'],
  [/^\/\*/, 'this comment is not closed'],
]

/** As in `JSON.parse`, the last of duplicate keys counts. Without `comments` it takes only what that takes. */
export function parseSyntax(text: string, path: string, readNumber?: NumberReader, comments = true): Syntax {
  const ends = new Map<number, number>()
  /** A number that must not become a double passes through `JSON.parse` as a string that starts with this. */
  const mark = `#${Math.random()}#`
  let marked = false
  const strict: string[] = []
  let copied = 0
  let at = 0

  function fail(expected: string, offset = at): never {
    const cause = STRAYS.find(([sign]) => sign.test(text.slice(offset, offset + 10)))?.[1] ?? expected
    throw parseError(path, text, offset, offset < text.length ? cause : `it ends too soon, ${cause}`)
  }

  function replaceUpTo(end: number, replacement: string): void {
    strict.push(text.slice(copied, at) + replacement)
    copied = end
    at = end
  }

  function advance(from: number): void {
    at = spaceEnd(text, from)
    if (text[at] === '/' && !comments) fail('comments are not allowed')
    if (text[at] === '/') replaceUpTo(triviaEnd(text, at), '')
  }

  function string(): void {
    const stop = stringStop(text, at)
    const char = text[stop] ?? '\n'
    if (char === '\\') fail('this string has an unknown escape (a backslash is written twice)')
    if (char === '\n' || char === '\r') fail('this string is not closed on its line')
    if (char !== '"') fail('this string holds a control character', char === '\0' ? stop : at)
    at = stop + 1
  }

  function bare(): void {
    const end = bareEnd(text, at)
    if (end === at) fail('expected a value (strings take double quotes)')
    const isNumber = text.charAt(at) <= '9'
    if (isNumber && readNumber?.(text.slice(at, end)) !== undefined) {
      marked = true
      replaceUpTo(end, `"${mark}${text.slice(at, end)}"`)
    }
    at = end
  }

  function name(): void {
    if (text[at] !== '"') fail('expected a name in double quotes (JSON5 is not supported)')
    string()
    advance(at)
    if (text[at] !== ':') fail('expected a colon')
    advance(at + 1)
  }

  function container(depth: number): void {
    if (depth === MAX_DEPTH) throw depthError(path)
    const start = at
    const closer = text[at] === '{' ? '}' : ']'
    advance(at + 1)
    while (text[at] !== closer) {
      if (closer === '}') name()
      value(depth + 1)
      advance(at)
      if (text[at] === closer) break
      if (text[at] !== ',') fail(`expected a comma or ${closer}`)
      const next = triviaEnd(text, at + 1)
      if (text[next] === closer && !comments) fail('a trailing comma is not allowed')
      if (text[next] === closer) replaceUpTo(next, '')
      else advance(at + 1)
    }
    if (++at - start > SHORT) ends.set(start, at)
  }

  function value(depth: number): void {
    if (text[at] === '"') string()
    else if (opens(text[at])) container(depth)
    else bare()
  }

  advance(0)
  const start = at
  if (start === text.length) return { text, value: undefined, start, end: start, ends }
  value(0)
  const end = at
  advance(at)
  if (at < text.length) fail('more text follows the document')
  replaceUpTo(at, '')
  const parsed: unknown = JSON.parse(strict.splice(0).join(''))
  return { text, value: marked ? unmark(parsed, mark, readNumber) : parsed, start, end, ends }
}

function unmark(value: unknown, mark: string, readNumber: NumberReader | undefined): unknown {
  if (typeof value === 'string' && value.startsWith(mark)) return readNumber?.(value.slice(mark.length))
  if (!isContainer(value)) return value
  for (const key of keysOf(value)) value[key] = unmark(value[key], mark, readNumber)
  return value
}

/** The offset just past the value at `start`. */
export function valueEnd({ text, ends }: { text: string; ends?: Syntax['ends'] }, start: number): number {
  const known = ends?.get(start)
  if (known) return known
  for (let at = start, depth = 0; ; at = triviaEnd(text, at)) {
    if (opens(text[at])) depth++
    else if (closes(text[at])) depth--
    at = tokenEnd(text, at)
    if (depth === 0) return at
  }
}
