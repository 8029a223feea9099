// Where the tokens of JSON with comments end. Each function takes the offset at which one starts.
import { matchEnd } from '../shared/match.js'

const COMMENT = /\/\/[^\r\n]*|\/\*[\s\S]*?\*\//y
const BARE = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y

const SPACE = 32
const QUOTE = 34
const BACKSLASH = 92

export function spaceEnd(text: string, start: number): number {
  for (let at = start; ; at++) {
    const code = text.charCodeAt(at)
    if (code !== SPACE && code !== 10 && code !== 13 && code !== 9) return at
  }
}

/** `at` itself if no whole comment starts there. */
const commentEnd = (text: string, at: number): number => (text[at] === '/' ? matchEnd(COMMENT, text, at) : at)

/** Steps over white space and comments. */
export function triviaEnd(text: string, start: number): number {
  let at = spaceEnd(text, start)
  for (let end = commentEnd(text, at); end > at; end = commentEnd(text, at)) at = spaceEnd(text, end)
  return at
}

/** The offset of a string's closing quote, or of the first character that may not be in it. */
export function stringStop(text: string, quote: number): number {
  for (let at = quote + 1; ; at++) {
    const code = text.charCodeAt(at)
    if (code >= SPACE && code !== QUOTE && code !== BACKSLASH) continue
    const end = code === BACKSLASH ? matchEnd(ESCAPE, text, at) : at
    if (end === at) return at
    at = end - 1
  }
}

/** The end of a number, `true`, `false` or `null`, or `at` itself if none starts there. */
export const bareEnd = (text: string, at: number): number => matchEnd(BARE, text, at)

/** The end of any token of a valid text. */
export function tokenEnd(text: string, at: number): number {
  return text[at] === '"' ? stringStop(text, at) + 1 : Math.max(bareEnd(text, at), at + 1)
}

export const opens = (char: string | undefined): boolean => char === '{' || char === '['
export const closes = (char: string | undefined): boolean => char === '}' || char === ']'
