// The log is edited as one JSON array on one line, so that each record that stays keeps its text.
import { type Edit, type EditContext, KEEP } from '@x/atomic-file/internal'
import { type Awaitable, awaited } from '@x/core'
import { Draft } from '../document/draft.js'
import { JsonError } from '../errors.js'
import { valueEnd } from '../formats/json/syntax.js'
import { triviaEnd } from '../formats/json/tokens.js'
import type { Settings } from '../options.js'
import { parseWith } from '../schema.js'
import { isTorn, NEWLINE, parseLine } from './line.js'

export function* compacting(
  callback: (records: unknown[]) => Awaitable<unknown>,
  settings: Settings,
  onError: ((error: Error) => void) | undefined,
  [bytes = Buffer.alloc(0)]: readonly (Buffer | undefined)[],
  call: EditContext,
): ReturnType<Edit<void>> {
  const { path, schema } = settings
  const lines: string[] = []
  for (let start = 0, line = 1; start < bytes.length; line++) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length
    const piece = bytes.subarray(start, end)
    start = end
    if (piece.at(-1) !== NEWLINE && isTorn(piece, path)) break
    try {
      const [text, record] = parseLine(piece, line, settings)
      if (record !== undefined) lines.push(valueAt(text, 0).text)
    } catch (error) {
      if (!onError) throw error
      onError(error as Error)
    }
  }

  const draft = new Draft({ text: `[${lines.splice(0).join()}]`, encoding: 'utf8' }, settings)
  const returned = yield* awaited(callback(draft.doc as unknown[]), call.sync, 'The callback', path)
  if (returned !== undefined && !Array.isArray(returned)) {
    const message = `The callback for ${path} must return the records to keep, or edit their array and return nothing.`
    throw new JsonError('EJSONRETURN', path, message)
  }
  const next = draft.editing.check(returned ?? draft.doc)
  const { text } = draft.render(next)
  for (const record of next.value as unknown[])
    yield* parseWith(schema, record, path, call.sync, 'A new record for')

  const eol = bytes.includes('\r\n') ? '\r\n' : '\n'
  for (let at = 1, count = (next.value as unknown[]).length; count > 0; count--) {
    const item = valueAt(text, at)
    lines.push(item.text + eol)
    at = triviaEnd(text, item.end) + 1
  }
  const compacted = Buffer.from(lines.join(''))
  return { changes: [compacted.equals(bytes) ? KEEP : compacted], result: undefined }
}

/** The first value from `from` on, in a valid text. */
function valueAt(text: string, from: number): { text: string; end: number } {
  const start = triviaEnd(text, from)
  const end = valueEnd({ text }, start)
  return { text: text.slice(start, end), end }
}
