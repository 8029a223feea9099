import { type Container, Numeral } from '../../document/tree.js'
import type { Slot } from '../shared/lineage.js'
import type { Outline } from '../shared/original.js'
import type { Span } from '../shared/splice.js'
import type { Key } from '../shared/values.js'
import { asBigInt, asSpelled, parseSyntax, type Syntax, valueEnd } from './syntax.js'
import { closes, tokenEnd, triviaEnd } from './tokens.js'

export interface Member extends Span {
  /** Its name in an object, its index in an array. */
  key: Key
  valueStart: number
}

/** Its nodes are the values themselves, with a `Numeral` for each number that JavaScript would spell otherwise. */
export interface JsonText extends Syntax, Outline {
  syntaxOf(slot: Slot): Syntax
}

/** The members of a container. Nested containers are stepped over, not read. */
export function membersOf(syntax: Syntax): Member[] {
  const { text, start: open } = syntax
  const members: Member[] = []
  for (let start = triviaEnd(text, open + 1); !closes(text[start]); ) {
    const keyEnd = text[open] === '{' && tokenEnd(text, start)
    const key: Key = keyEnd ? JSON.parse(text.slice(start, keyEnd)) : members.length
    const valueStart = keyEnd ? triviaEnd(text, triviaEnd(text, keyEnd) + 1) : start
    const end = valueEnd(syntax, valueStart)
    members.push({ key, start, valueStart, end })
    start = triviaEnd(text, end)
    if (text[start] === ',') start = triviaEnd(text, start + 1)
  }
  return members
}

export function outline(text: string, path: string, comments: boolean): JsonText {
  /** These include the infinity that 1e999 reads as, which can then be written again. */
  const odd = new Set<unknown>()
  const readNumber = (spelling: string): unknown => {
    if (asSpelled(spelling)) odd.add(Number(spelling))
    return asBigInt(spelling)
  }
  const syntax = parseSyntax(text, path, readNumber, comments)
  const known = new Map<unknown, Map<Key, Member>>()
  const syntaxOf = ({ parent, key, value }: Slot): Syntax => {
    if (!parent) return syntax
    const members =
      known.get(parent.value) ?? new Map(membersOf(syntaxOf(parent)).map((member) => [member.key, member]))
    known.set(parent.value, members)
    const { valueStart, end } = members.get(key as Key) as Member
    return { ...syntax, value, start: valueStart, end }
  }
  return {
    ...syntax,
    root: odd.size > 0 ? parseSyntax(text, path, asSpelled).value : syntax.value,
    memberOf: (node, key) => (node as Container)[key],
    oddText: (node) => (node instanceof Numeral ? node.text : undefined),
    holds: (value) => odd.has(value),
    syntaxOf,
  }
}
