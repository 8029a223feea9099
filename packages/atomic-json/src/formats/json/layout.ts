// The text of a container, cut so that members can be removed, added and moved with their comments:
//
//   open head ( above lead KEY: VALUE before , trail )* tail close

import { matchEnd } from '../shared/match.js'
import { type Syntax, valueEnd } from './syntax.js'
import { closes, commentEnd, opens, spaceEnd, tokenEnd, triviaEnd } from './tokens.js'

export interface Member {
  /** Its name in an object, its index in an array. */
  key: string | number
  start: number
  valueStart: number
  end: number
  /** Whether it reaches over the unchanged members that follow it. */
  isRun: boolean
  /** Whole lines of comments and blank lines above it, each with the line end before it. */
  above: string
  /** What precedes it on its own line, from the line end on if it is the first there. */
  lead: string
  /** Between the value and the comma. */
  before: string
  /** The rest of its line, where it is the last there. */
  trail: string
}

export interface Layout {
  /** The rest of the opening bracket's line, where no member is on it. */
  head: string
  members: Member[]
  trailingComma: boolean
  /** Comment lines below the last member, and then what precedes the closing bracket on its line. */
  below: string
  tail: string
  /** By opening bracket, the text of the last array and the last object here that are not empty. */
  examples: Record<string, string>
}

/**
 * Cuts up the container at `start`. Nested containers are stepped over, not read. A member that `joins` the
 * one before it becomes part of that, so that what did not change costs no memory for each member.
 */
export function layoutOf(
  syntax: Syntax,
  start: number,
  joins: (key: string | number, index: number) => boolean,
): Layout {
  const { text } = syntax
  const members: Member[] = []
  const examples: Layout['examples'] = {}
  let head = ''
  let from = start + 1
  for (let index = 0; ; index++) {
    const previous = members.at(-1)
    const stop = triviaEnd(text, from)
    const trailingComma = text[stop] === ','
    const to = trailingComma ? triviaEnd(text, stop + 1) : stop
    const [rest, above, lead] = cutLines(text, trailingComma ? stop + 1 : from, to)
    const sameLine = !trailingComma && previous && !startsLine(lead) ? lead.trimEnd() : ''
    if (previous) {
      previous.before = trailingComma ? text.slice(from, stop) : sameLine
      previous.trail = rest
    } else head = rest
    if (closes(text[to]))
      return { head, members, trailingComma, below: above, tail: lead.slice(sameLine.length), examples }

    let key: string | number = index
    let valueStart = to
    if (text[start] === '{') {
      const keyEnd = tokenEnd(text, to)
      key = JSON.parse(text.slice(to, keyEnd)) as string
      valueStart = triviaEnd(text, triviaEnd(text, keyEnd) + 1)
    }
    from = valueEnd(syntax, valueStart)
    if (opens(text[valueStart]) && spaceEnd(text, valueStart + 1) < from - 1)
      examples[text.charAt(valueStart)] = text.slice(valueStart, from)
    if (joins(key, index) && previous) {
      previous.end = from
      previous.isRun = true
    } else {
      members.push({
        key,
        start: to,
        valueStart,
        end: from,
        isRun: false,
        above,
        lead,
        before: '',
        trail: '',
      })
    }
  }
}

const BLANKS = /[ \t]*/y

/** Cuts white space and comments into the rest of the first line, whole lines, and the start of the last. */
function cutLines(text: string, from: number, to: number): [rest: string, above: string, lead: string] {
  let firstBreak = -1
  let lastBreak = -1
  /** Where the comment on the first line starts. Comments aligned right below it continue it. */
  let column = -1
  for (let at = matchEnd(BLANKS, text, from); at < to; at = matchEnd(BLANKS, text, at)) {
    if (text[at] === '/') {
      if (firstBreak < 0 && text[at + 1] === '/') column = columnOf(text, at)
      at = commentEnd(text, at)
      continue
    }
    lastBreak = at
    at += text.startsWith('\r\n', at) ? 2 : 1
    const continues =
      column > 0 && matchEnd(BLANKS, text, at) === at + column && text.startsWith('//', at + column)
    if (firstBreak < 0 && !continues) firstBreak = lastBreak
  }
  if (firstBreak < 0) return ['', '', text.slice(from, to)]
  return [text.slice(from, firstBreak), text.slice(firstBreak, lastBreak), text.slice(lastBreak, to)]
}

/** 0 after a lone bracket, where the first member's own comment could line up by chance. */
function columnOf(text: string, offset: number): number {
  let line = offset
  while (line > 0 && !startsLine(text.charAt(line - 1))) line--
  return opens(text.slice(line, offset).trim()) ? 0 : offset - line
}

export const startsLine = (trivia: string): boolean => trivia[0] === '\n' || trivia[0] === '\r'
export const isBlank = (trivia: string): boolean => trivia.trim() === ''

/** The white space that `trivia` starts with. */
export const spaceOf = (trivia: string): string => trivia.slice(0, trivia.length - trivia.trimStart().length)
