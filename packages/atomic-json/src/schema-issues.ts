import { isContainer } from './document/tree.js'
import { placeOf, type SchemaIssue } from './errors.js'

export const keysOf = ({ path = [] }: SchemaIssue): PropertyKey[] =>
  Array.from(path, (step) => (typeof step === 'object' ? step.key : step))

const valueAt = (doc: unknown, issue: SchemaIssue): unknown =>
  keysOf(issue).reduce((parent, key) => Object(parent)[key], doc)

/** How zod 3, valibot and ArkType end a message with what they found. */
const FOUND = /(, received '|:? Received | but received | \(was ).*/s

/** A shorter value elsewhere in the document is too likely to be a word of the message by chance. */
const SHORTEST_SECRET = 4

/** An issue's message, less whatever it quotes of the document. */
export function reasonOf(issue: SchemaIssue, doc: unknown): string {
  const { expected } = issue as { expected?: unknown }
  if (typeof expected === 'string' && /^Invalid (input|type): /.test(issue.message))
    return `expected ${expected}`
  let reason = String(issue.message).replace(FOUND, '')
  const faulty = valueAt(doc, issue)
  const hide = (value: unknown): void => {
    if (isContainer(value)) Object.values(value).forEach(hide)
    if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'bigint') return
    const text = String(value)
    if (text.length >= SHORTEST_SECRET)
      reason = reason.replaceAll(text, '…').replaceAll(JSON.stringify(text), '…')
    else if (value === faulty && text !== '')
      reason = reason.replace(/[^\s"'`,:()]+/g, (word) => (word === text ? '…' : word))
  }
  // First, so that a value which is a part of it cannot break it up.
  hide(faulty)
  hide(doc)
  return reason
}

/** Those of a new document's issues that the old one did not have. An item may have moved within its array. */
export function newIssues(
  issues: readonly SchemaIssue[],
  doc: unknown,
  oldIssues: readonly SchemaIssue[],
  oldDoc: unknown,
): SchemaIssue[] {
  const byPlace = (issue: SchemaIssue): unknown => placeOf(keysOf(issue))
  const byValue = (issue: SchemaIssue, within: unknown): unknown => [
    keysOf(issue).map((key) => (typeof key === 'number' ? 0 : key)),
    valueAt(within, issue),
  ]
  let fresh = issues.flatMap(apart)
  let known = oldIssues.flatMap(apart)
  for (const identify of [byValue, byPlace]) {
    const nameOf = (issue: SchemaIssue, within: unknown): string =>
      JSON.stringify([issue.message.replace(FOUND, ''), identify(issue, within)], (_, item) =>
        typeof item === 'bigint' ? `${item}` : item,
      )
    const waiting = new Map<string, SchemaIssue[]>()
    for (const issue of known) {
      const name = nameOf(issue, oldDoc)
      if (!waiting.get(name)?.push(issue)) waiting.set(name, [issue])
    }
    fresh = fresh.filter((issue) => !waiting.get(nameOf(issue, doc))?.pop())
    known = [...waiting.values()].flat()
  }
  return fresh
}

/** zod reports all of an object's unknown keys as one issue, which removing one of them would reword. */
function apart(issue: SchemaIssue): SchemaIssue[] {
  const { keys } = issue as { keys?: unknown }
  if (!Array.isArray(keys)) return [issue]
  return keys.map((key) => ({ message: 'Unrecognized key', path: [...keysOf(issue), key] }))
}
