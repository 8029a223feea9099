// A plain text is one that JSON.stringify reproduces, given its indent, line ends and trailing white space.
// Everything here runs on every call, so none of it looks at each character from JavaScript.
import { check } from '../../document/check.js'
import { isContainer } from '../../document/tree.js'
import { MAX_DEPTH } from '../../errors.js'
import type { Editing, FormatContext, Printed } from '../format.js'
import { matchAt } from '../shared/match.js'
import type { Original } from '../shared/original.js'

/** A change by `JSON.parse` and `JSON.stringify` alone, or `undefined` if the text is neither plain nor blank. */
export function openPlain(
  { text, plain }: Printed,
  context: FormatContext,
  editor: () => Editing,
): Editing | undefined {
  const stringify = writerFor(text, context.indent)
  const isBlank = !/[^ \t\r\n]/.test(text)
  const doc = isBlank ? undefined : plain && !context.bigint ? JSON.parse(text) : parseNatively(text, context)
  if (!isBlank && (doc === undefined || !(plain || stringify(doc) === text))) return undefined
  return {
    doc,
    check: (value) => check(value, context.path),
    isEdited() {
      const { value, native } = check(doc, context.path)
      return !native || stringify(value) !== text
    },
    print(next, others) {
      // A BigInt, or a value whose text is in another file, is more than `JSON.stringify` can write.
      let isPlain = next.native
      for (const { lends } of others) isPlain &&= !(lends && mayBorrow(next.value, lends))
      return isPlain ? { text: stringify(next.value), plain: true } : editor().print(next, others)
    },
  }
}

/** Whether `value` may hold something whose text is in another file. */
function mayBorrow(value: unknown, other: Original): boolean {
  if (!isContainer(value)) return typeof value === 'number' && (other.hasReads || Math.abs(value) >= 2 ** 53)
  return other.origins.has(value) || Object.values(value).some((member) => mayBorrow(member, other))
}

/** Writes a value as `text` is written, if that is plain. `indent` serves where the text shows none. */
function writerFor(text: string, indent: string): (value: unknown) => string {
  const body = text.trimEnd()
  const [, firstEol, found] = /^[[{](\r?\n)([ \t]*)/.exec(text) ?? []
  const eol = firstEol ?? (text.endsWith('\r\n') ? '\r\n' : '\n')
  const space = found ?? (/^(\{[^}]|\[[^\]])/.test(body) ? '' : indent)
  const ending = body === '' ? eol : text.slice(body.length)
  return (value) => {
    const written = JSON.stringify(value, null, space)
    return (eol === '\n' ? written : written.replaceAll('\n', eol)) + ending
  }
}

/** What `JSON.parse` makes of the text, or `undefined` where it must not or cannot be used. */
export function parseNatively(text: string, { path, bigint }: FormatContext): unknown {
  if ((text.length > DESCENT_PROBE && seemsBottomless(text)) || (bigint && hasLongInteger(text)))
    return undefined
  try {
    return check(JSON.parse(text), path).value
  } catch {
    // The message could quote the file. The tolerant parser accepts the text or says what is wrong.
    return undefined
  }
}

/** Whether `text` may hold an integer too long for a double. A string that looks like one only costs time. */
const hasLongInteger = (text: string): boolean =>
  !!text.match(/(?<![^\s:,[-])\d{16,}/g)?.some((digits) => !Number.isSafeInteger(Number(digits)))

const DESCENT = new RegExp(`(?:[^[\\]{}]{0,64}[[{]){${MAX_DEPTH + 1}}`, 'y')
const DESCENT_PROBE = 65536

/** Whether a large text seems to nest without end, on which `JSON.parse` would spend gigabytes. */
function seemsBottomless(text: string): boolean {
  for (let probe = DESCENT_PROBE; probe < text.length; probe += DESCENT_PROBE) {
    if (matchAt(DESCENT, text, probe)) return true
  }
  return false
}
