import { depthError, MAX_DEPTH, parseError } from '../../errors.js'
import { jsonc } from './jsonc.js'
import { type Container, put } from './tree.js'

/** A text with what the editor must know about it. `value` is never handed to a callback that edits. */
export interface Syntax {
  text: string
  /** `undefined` when the text holds only comments and white space. */
  value: unknown
  start: number
  end: number
  /** For the offset of each opening bracket, the offset just past its partner. */
  ends: Int32Array
  /** By container and key, each number that is not spelled as JavaScript would print it. */
  spellings: Map<object, Map<string | number, string>>
  /** The spelling of each number too large for a double, or `null` where several round to the same one. */
  rounded: Map<number, string | null>
}

/** Chooses what a number in the text becomes. */
export type NumberReader = (spelling: string, value: number) => unknown

export const asDouble: NumberReader = (_, value) => value

export const asBigInt: NumberReader = (spelling, value) =>
  Number.isSafeInteger(value) || !isIntegerSpelling(spelling) ? value : BigInt(spelling)

export const isIntegerSpelling = (spelling: string): boolean => /^-?\d+$/.test(spelling)

const causes: Record<string, string> = {
  InvalidSymbol: 'expected JSON here (names and strings take double quotes)',
  PropertyNameExpected: 'expected a name in double quotes',
  ValueExpected: 'expected a value',
  ColonExpected: 'expected a colon',
  CommaExpected: 'expected a comma',
  CloseBraceExpected: 'expected a closing brace',
  CloseBracketExpected: 'expected a closing bracket',
  EndOfFileExpected: 'more text follows the document',
  UnexpectedEndOfComment: 'this comment is not closed',
  UnexpectedEndOfString: 'this string is not closed on its line',
  UnexpectedEndOfNumber: 'this number is incomplete',
  InvalidUnicode: 'this string has a \\u without four hexadecimal digits',
  InvalidEscapeCharacter: 'this string has an unknown escape (a backslash is written twice)',
  InvalidCharacter: 'this string holds a control character that is not escaped',
}

/** What other programs and people leave in a JSON file, by how the fault starts. */
const strays: [RegExp, string][] = [
  [/^<{7}/, 'it holds an unresolved merge conflict'],
  [/^```/, 'it is wrapped in a Markdown code fence'],
  [/^-?(NaN|Infinity)\b/, 'JSON has only finite numbers'],
  [/^#/, 'a comment starts with // or /*'],
  [/^[\u00a0\u200b\ufeff]/, 'here is an invisible character that JSON does not allow'],
]

function explain(text: string, offset: number, length: number, fault: string): string {
  if (text.slice(offset, offset + length).includes('\0'))
    return 'it holds NUL bytes, from a crash or from UTF-16 without a byte order mark'
  const start = text.slice(offset, offset + 10)
  const cause = strays.find(([sign]) => sign.test(start))?.[1] ?? causes[fault] ?? 'unexpected text'
  return offset >= text.length ? `it ends too soon, ${cause}` : cause
}

/** Parses JSON that may have comments and trailing commas. As in `JSON.parse`, the last duplicate counts. */
export function parseSyntax(text: string, path: string, readNumber: NumberReader): Syntax {
  const { visit, printParseErrorCode } = jsonc()
  const syntax: Syntax = {
    text,
    value: undefined,
    start: text.length,
    end: text.length,
    ends: new Int32Array(text.length),
    spellings: new Map(),
    rounded: new Map(),
  }
  const parents: (Container | unknown[])[] = []
  const starts: number[] = []
  let key = ''

  function add(value: unknown, start: number, end: number): void {
    const parent = parents.at(-1)
    if (Array.isArray(parent)) parent.push(value)
    else if (parent) put(parent, key, value)
    else Object.assign(syntax, { value, start, end })
  }

  function begin(container: Container | unknown[], offset: number): void {
    if (parents.length === MAX_DEPTH) throw depthError(path)
    add(container, offset, offset)
    parents.push(container)
    starts.push(offset)
  }

  function finish(offset: number): void {
    parents.pop()
    syntax.ends[starts.pop() as number] = offset + 1
    syntax.end = offset + 1
  }

  function number(spelling: string, double: number): unknown {
    const value = readNumber(spelling, double)
    if (typeof value !== 'number') return value
    noteRounded(syntax.rounded, value, spelling)
    const parent = parents.at(-1)
    if (parent && spelling !== String(value)) {
      const known = syntax.spellings.get(parent) ?? new Map()
      syntax.spellings.set(parent, known.set(Array.isArray(parent) ? parent.length : key, spelling))
    }
    return value
  }

  visit(
    text,
    {
      onObjectBegin: (offset) => begin({}, offset),
      onArrayBegin: (offset) => begin([], offset),
      onObjectEnd: finish,
      onArrayEnd: finish,
      onObjectProperty: (name) => {
        key = name
        // A duplicate must not inherit the spelling of the value that it hides.
        syntax.spellings.get(parents.at(-1) as object)?.delete(name)
      },
      onLiteralValue: (value, offset, length) => {
        const end = offset + length
        add(typeof value === 'number' ? number(text.slice(offset, end), value) : value, offset, end)
      },
      onError: (code, offset, length) => {
        throw parseError(path, text, offset, explain(text, offset, length, printParseErrorCode(code)))
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  )
  return syntax
}

/** Records the spelling of a number that a double cannot hold. */
export function noteRounded(rounded: Syntax['rounded'], value: number, spelling: string | null): void {
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return
  if (spelling !== null && Number.isFinite(value) && !isIntegerSpelling(spelling)) return
  const known = rounded.get(value)
  rounded.set(value, known === undefined || known === spelling ? spelling : null)
}
