// From a YAML text to its documents, or to an error that names the cause.
import { constructFromEvents, EVENT_ID, type Event, SCALAR_STYLE, YAMLException } from 'js-yaml'
import { type Container, isContainer } from '../../document/tree.js'
import { depthError, JsonError, MAX_DEPTH, parseError } from '../../errors.js'
import { lineStart } from '../shared/lines.js'
import { matchEnd } from '../shared/match.js'
import { eventsOf } from './events.js'
import { documentsOf } from './outline.js'
import { readingSchema } from './schema.js'

interface Parsed {
  /** Empty documents at the end are left out. An alias shares its anchor's object. */
  values: unknown[]
  events: Event[]
  mappings: Container[]
}

/** How many more values than characters a text may have. A string counts once more for each 64 characters. */
const MOST_REPEATED = 1_000_000
/** Pasted from a web page in place of a space, it would quietly become a part of a key or a string. */
const NO_BREAK_SPACE = / *(?:- +)?(?:-|[\w.-]+:)?\u00a0/y

export function parse(text: string, path: string): Parsed {
  const mappings: Container[] = []
  let events: Event[] = []
  try {
    events = eventsOf(text)
    if (text.includes('\u00a0')) refuseNoBreakSpaces(text, events)
    const schema = readingSchema(mappings)
    const values = constructFromEvents(events, { source: text, schema, maxTotalMergeKeys: MOST_REPEATED })
    for (let last = events.length - 2; values.length > 0 && isNothing(events[last]); last -= 3) values.pop()
    if (events.some(({ type }) => type === EVENT_ID.ALIAS)) limitAliases(values, text.length, path)
    return { values, events, mappings }
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    if (error.reason.includes('maxDepth')) throw depthError(path)
    if (error.reason.includes('maxTotalMergeKeys')) throw aliasError(path)
    const { reason, mark } = error.reason.includes('complex keys') ? placed(error, text, events) : error
    // An unquoted password can look like an alias or a tag, and these parts of a reason would quote it.
    const cause = reason.replace(/ "(?:.*)"| !<.*>|(?<=characters): .*/s, '')
    const at = mark?.position ?? 0
    // One that is taken for a part of a key is noticed only on the line after.
    const space = noBreakSpaceAt(text, at) ?? noBreakSpaceAt(text, Math.max(0, lineStart(text, at) - 2))
    throw parseError(path, text, space ?? at, cause, 'YAML')
  }
}

const isNothing = (event: Event | undefined): boolean =>
  event?.type === EVENT_ID.SCALAR && Math.max(event.valueStart, event.tagStart, event.anchorStart) < 0

/** The library gives no place for a key that is no scalar. The outline does. */
function placed(error: YAMLException, text: string, events: Event[]): YAMLException {
  try {
    documentsOf(text, events, [])
    return error
  } catch (better) {
    return better as YAMLException
  }
}

/** The offset of a no-break space that stands for a space, on the line that holds `offset`. */
function noBreakSpaceAt(text: string, offset: number): number | undefined {
  const line = lineStart(text, offset)
  const end = matchEnd(NO_BREAK_SPACE, text, line)
  return end > line ? end - 1 : undefined
}

function refuseNoBreakSpaces(text: string, events: Event[]): void {
  for (const event of events) {
    if (event.type !== EVENT_ID.SCALAR || event.style !== SCALAR_STYLE.PLAIN) continue
    if (!text.slice(event.valueStart, event.valueEnd).includes('\u00a0')) continue
    const space = noBreakSpaceAt(text, event.valueStart)
    if (space !== undefined) YAMLException.throwAt(text, space, 'expected a space')
  }
}

function limitAliases(values: unknown[], textLength: number, path: string): void {
  let budget = textLength + MOST_REPEATED
  const spend = (value: unknown, depth: number): void => {
    budget -= typeof value === 'string' ? 1 + value.length / 64 : 1
    if (budget < 0) throw aliasError(path)
    if (!isContainer(value)) return
    if (depth > MAX_DEPTH) throw depthError(path)
    for (const [key, member] of Object.entries(value)) {
      budget -= key.length >> 6
      spend(member, depth + 1)
    }
  }
  spend(values, 0)
}

function aliasError(path: string): JsonError {
  const message = `The aliases in ${path} repeat more than ${MOST_REPEATED} values or 64 MB of text. Use fewer.`
  return new JsonError('EJSONLIMIT', path, message)
}
