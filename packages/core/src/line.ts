// The only queue in a thread. A call waits in the line of each file that it writes, and of each lock that it asks
// for. All copies of the packages stand in the same lines.
import { shared } from './registry.js'

/** What a line needs of a call that stands in it. */
export interface Standing<Hold = unknown> {
  readonly lines: Set<Line<Hold>>
  /** It was made inside a hold or a callback, so an earlier call may be waiting for it. */
  readonly isNested: boolean
  /** It is nested for a better reason than that some hold was open. */
  readonly isEnclosed?: boolean
  wake(): void
  onBlocked?: (() => void) | undefined
}

export interface Line<Hold = unknown> {
  readonly key: string
  /** In call order. */
  readonly waiters: Set<Standing<Hold>>
  /** For a file: the calls that have had their turn, and have not ended. */
  readonly working: Set<Standing<Hold>>
  /** For a lock: what this thread holds of it. */
  readonly holds: Set<Hold>
  /** A call has had to wait for a lock or a callback. Until then the line is only at work, and no timeout runs. */
  isBlocked: boolean
}

const lines = shared('lines', new Map<string, Line>())

/** Holders that have no callback. Any call of the thread may be theirs. */
export const openHolds = shared('open holds', new Set<{ holds: { line: Line | undefined }[] }>())

/** Has those look again that may now pass earlier calls. An open hold lets none pass while nobody waits for it. */
function wakeNested(line: Line, but?: Standing): void {
  const isAwaited = [...openHolds].some(({ holds }) => holds.some(({ line }) => line?.waiters.size))
  for (const waiter of line.waiters)
    if (waiter !== but && (isAwaited ? waiter.isNested : waiter.isEnclosed)) waiter.wake()
}

/** A line is kept only while it has a waiter or a hold, so `enter` it or `advance` it before waiting for anything. */
export function lineOf<Hold>(key: string): Line<Hold> {
  const line = lines.get(key) ?? {
    key,
    waiters: new Set(),
    working: new Set(),
    holds: new Set(),
    isBlocked: false,
  }
  return line as Line<Hold>
}

export function enter<Hold>(line: Line<Hold>, waiter: Standing<Hold>): void {
  lines.set(line.key, line)
  line.waiters.add(waiter)
  waiter.lines.add(line)
}

/** Call `advance` afterwards. */
export function leave<Hold>(line: Line<Hold>, waiter: Standing<Hold>): void {
  line.waiters.delete(waiter)
  line.working.delete(waiter)
  waiter.lines.delete(line)
}

/** After a waiter or a hold has come or gone: has those look again whose turn it may be. */
export function advance(line: Line): void {
  const [first] = line.waiters
  const isInUse = first !== undefined || line.working.size > 0
  line.isBlocked &&= isInUse
  if (isInUse || line.holds.size > 0) lines.set(line.key, line)
  else if (lines.get(line.key) === line) lines.delete(line.key)
  first?.wake()
  if (line.isBlocked) wakeNested(line)
}

/** Says that a call now waits for something outside, and with it all that stand behind it, in any line. */
export function block(waiter: Standing): void {
  waiter.onBlocked?.()
  const reached = new Set(waiter.lines)
  for (const line of reached) {
    if (line.isBlocked) wakeNested(line, waiter)
    for (const other of line.waiters) {
      if (other !== waiter && !line.isBlocked) other.wake()
      for (const next of other.lines) reached.add(next)
    }
    line.isBlocked = true
  }
}
