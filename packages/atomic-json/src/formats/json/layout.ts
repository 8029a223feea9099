// The text of a container, cut so that members can be removed, added and moved with their comments:
//
//   open head ( above lead KEY: VALUE before , trail )* tail close
import { closes, isTrivia, jsonc, opens, Token } from './jsonc.js'
import type { Syntax } from './syntax.js'

export interface Member {
  /** Its name in an object, its index in an array. */
  key: string | number
  start: number
  valueStart: number
  end: number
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
}

/**
 * Cuts up the container at `start`. Nested containers are stepped over, not read. An item whose index is
 * marked in `joined` becomes part of the member before it.
 */
export function layoutOf({ text, ends }: Syntax, start: number, joined?: Uint8Array): Layout {
  const scanner = jsonc().createScanner(text, false)
  const members: Member[] = []
  let head = ''
  let from = start + 1
  for (let index = 0; ; index++) {
    scanner.setPosition(from)
    let comma = -1
    let firstBreak = -1
    let lastBreak = -1
    let token: number = scanner.scan()
    for (; isTrivia(token) || token === Token.comma; token = scanner.scan()) {
      if (token === Token.comma) {
        comma = scanner.getTokenOffset()
        firstBreak = -1
      } else if (token === Token.lineBreak) {
        lastBreak = scanner.getTokenOffset()
        if (firstBreak < 0) firstBreak = lastBreak
      }
    }
    const to = scanner.getTokenOffset()
    const previous = members.at(-1)
    let rest = comma < 0 ? from : comma + 1
    if (previous && comma >= 0) previous.before = text.slice(from, comma)
    else if (previous && firstBreak < 0) {
      previous.before = text.slice(from, to).trimEnd()
      rest += previous.before.length
    }
    let above = ''
    if (firstBreak >= 0) {
      if (previous) previous.trail = text.slice(rest, firstBreak)
      else head = text.slice(rest, firstBreak)
      above = text.slice(firstBreak, lastBreak)
      rest = lastBreak
    }
    const lead = text.slice(rest, to)
    if (closes(token)) return { head, members, trailingComma: comma >= 0, below: above, tail: lead }

    let key: string | number = index
    if (text[start] === '{') {
      key = scanner.getTokenValue()
      do token = scanner.scan()
      while (isTrivia(token) || token === Token.colon)
    }
    const valueStart = scanner.getTokenOffset()
    from = opens(token) ? (ends[valueStart] as number) : scanner.getPosition()
    if (previous && joined?.[index]) Object.assign(previous, { end: from, before: '', trail: '' })
    else members.push({ key, start: to, valueStart, end: from, above, lead, before: '', trail: '' })
  }
}

export const startsLine = (trivia: string): boolean => trivia[0] === '\n' || trivia[0] === '\r'
export const isBlank = (trivia: string): boolean => trivia.trim() === ''

/** The white space that `trivia` starts with. */
export const spaceOf = (trivia: string): string => trivia.slice(0, trivia.length - trivia.trimStart().length)
