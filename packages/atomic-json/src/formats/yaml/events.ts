// Prettier, and many people, put a closing bracket in the column of its key. The specification wants it further
// in and js-yaml insists, though the programs that read such files do not. So the parser is shown a text with
// those brackets indented, and the offsets that it gives are moved back.
import { EVENT_ID, type Event, parseEvents, type ScalarEvent, YAMLException } from 'js-yaml'
import { MAX_DEPTH } from '../../errors.js'

const BEFORE_A_CLOSER = /^ *(?=[\]}])/gm
const OFFSET = /^start$|Start$|End$/

/** The parser's events, whose offsets are those of `text`. */
export function eventsOf(text: string): Event[] {
  try {
    return parseIndenting(text, [])
  } catch (error) {
    if (!(error instanceof YAMLException) || !/[\]}]/.test(text.charAt(error.mark?.position ?? -1)))
      throw error
  }
  const closers = Array.from(text.matchAll(BEFORE_A_CLOSER), (match) => match.index + match[0].length)
  // Indented, a stray bracket can become a part of the string above it, and would no longer be an error.
  const scalars = parseIndenting(text, closers).filter((event) => event.type === EVENT_ID.SCALAR)
  const closersIn = ({ valueStart, valueEnd }: ScalarEvent): number[] =>
    closers.slice(countBelow(closers, valueStart), countBelow(closers, valueEnd))
  const inStrings = new Set(scalars.flatMap(closersIn))
  const brackets = closers.filter((closer) => !inStrings.has(closer))
  return parseIndenting(text, brackets)
}

/** Parses `text` as if it had a space before each of the ascending `offsets`. */
function parseIndenting(text: string, offsets: number[]): Event[] {
  if (offsets.length === 0) return parseEvents(text, { maxDepth: MAX_DEPTH })
  const spaces = offsets.map((offset, index) => offset + index)
  const original = (offset: number): number => offset - countBelow(spaces, offset)
  try {
    const pieces = [0, ...offsets].map((start, index) => text.slice(start, offsets[index]))
    const events = parseIndenting(pieces.join(' '), [])
    for (const event of events as unknown as Record<string, number>[]) {
      for (const field in event) if (OFFSET.test(field)) event[field] = original(event[field] as number)
    }
    return events
  } catch (error) {
    if (error instanceof YAMLException && error.mark) error.mark.position = original(error.mark.position)
    throw error
  }
}

function countBelow(ascending: number[], limit: number): number {
  let [low, high] = [0, ascending.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((ascending[middle] as number) < limit) low = middle + 1
    else high = middle
  }
  return low
}
