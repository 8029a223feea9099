// A step is one operation of a program on a file. Only where two programs' steps meet can their order matter.
import { constants, existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join, sep } from 'node:path'
import { interrupts, type Move, type Turn } from '../scheduler.js'

export interface Call {
  /** Whose it is. */
  index: number
  op: string
  paths: string[]
  /** The program was asleep just before it. */
  slept: boolean
}

/** A call that was made. */
export interface Step extends Call {
  /** Each name of what it uses, and of what it changes if it succeeds. */
  uses: string[]
  changes: string[]
  error?: string | undefined
}

const LOOKS = ['open', 'read', 'stat', 'list']
/** These go by a descriptor, and so reach a file under any later name. */
const TRANSFERS = ['read', 'write', 'copy', 'truncate']
/** A loop that never sleeps is polling after this many more rounds than it makes alone. */
const SPINS = 4

export const isWithin = (path: string, top: string): boolean => path === top || path.startsWith(top + sep)

/** An open is named by what it does. */
export function nameOf(op: string, flags: number): string {
  if (op !== 'open' || !(flags & (constants.O_CREAT | constants.O_TRUNC))) return op
  return flags & constants.O_TRUNC && !(flags & constants.O_EXCL) ? 'truncate' : 'create'
}

export function followLinks(path: string): string {
  try {
    return realpathSync.native(path)
  } catch {
    return path === dirname(path) ? path : join(followLinks(dirname(path)), basename(path))
  }
}

/** The step that a call is, if it is made now. */
export function stepOf<C extends Call>(call: C, earlier: Step[]): C & Step {
  const moves = earlier.filter(({ op, error }) => (op === 'rename' || op === 'link') && !error)
  const names = call.paths.map((path) => {
    const all = new Set([path, followLinks(path)])
    for (const { paths } of TRANSFERS.includes(call.op) ? moves : [])
      if (all.has(paths[0] as string)) all.add(paths[1] as string)
    return [...all]
  })
  const [uses, last = []] = [names.flat(), names.at(-1)]
  // A kernel lock does nothing to its file, so it goes by a name of its own.
  const locks = last.map((name) => `${name}\0`)
  if (call.op === 'lock') return { ...call, uses: [...uses, ...locks], changes: locks }
  const looks = LOOKS.includes(call.op) || (call.op === 'create' && last.some((name) => existsSync(name)))
  return { ...call, uses, changes: looks ? [] : call.op === 'rename' ? uses : last }
}

export const changesFile = ({ op, changes, error }: Step): boolean =>
  changes.length > 0 && !error && op !== 'lock'

function affects(a: Step, b: Step): boolean {
  const seesEntries = (b.op === 'list' || b.op === 'remove') && a.op !== 'write'
  const reaches = (changed: string, used: string): boolean =>
    isWithin(used, changed) || (seesEntries && dirname(changed) === used)
  return !a.error && a.changes.some((changed) => b.uses.some((used) => reaches(changed, used)))
}

export const meet = (a: Step, b: Step): boolean => a.index !== b.index && (affects(a, b) || affects(b, a))

/** The same for each round of a loop, even one that links a new name to its lock each time. */
export const keyOf = ({ index, op, paths }: Call): string => `${index} ${op} ${paths.at(-1)}`

const roundsOf = (call: Call, steps: Step[]): Step[] =>
  steps.filter((step) => step.op === call.op && keyOf(step) === keyOf(call))

/** Whether a program makes a step of its serial runs once more than it did there. */
export const isRetry = (next: Call, steps: Step[], usual = Infinity): boolean =>
  !TRANSFERS.includes(next.op) && roundsOf(next, steps).length >= usual

/**
 * Whether `next` only tries again what nobody has given a reason to go differently. `usual` is how often the program
 * makes that step when it has nobody to wait for.
 */
export function isPolling(next: Call, steps: Step[], usual = 0): boolean {
  const same = roundsOf(next, steps)
  if (next.op === 'write' || same.length < Math.max(usual, 1)) return false
  const since = steps.slice(steps.lastIndexOf(same.at(-1) as Step))
  const round = since.filter(({ index }) => index === next.index)
  const isNews = (step: Step): boolean =>
    step.index !== next.index && (step.paths.length === 0 || round.some((own) => affects(step, own)))
  if (since.some(isNews)) return false
  if ([...round.slice(1), next].some(({ slept }) => slept)) return true
  return !TRANSFERS.includes(next.op) && next.op !== 'list' && same.length >= usual + SPINS
}

/**
 * Whether a later step meets this one directly. One that follows it by way of others, such as a lock's release, can
 * come first only in an order that reverses those, which is found in its turn.
 */
function isRaced(step: Step, later: Step[]): boolean {
  const followers: Step[] = []
  for (const each of later) {
    const follows = followers.findLast((other) => other.index === each.index || meet(other, each))
    if (!follows && meet(step, each)) return true
    if (follows || each.index === step.index) followers.push(each)
  }
  return false
}

/**
 * Whether `move`, in place of turn `at`, can lead where no simpler order does. Each turn has one of `steps`.
 * `isJudged` says whether a change to a path shows in the ending.
 */
export function matters(
  steps: Step[],
  turns: Turn[],
  at: number,
  move: Move,
  isJudged: (path: string) => boolean,
): boolean {
  const step = steps[at] as Step
  const own = (each: Step): boolean => each.index === step.index
  const later = steps.slice(at).filter((each) => !own(each))
  if (move.kill) {
    // A kill leaves something new only between two changes, and only if somebody will look at the first.
    const last = steps.slice(0, at).findLast((each) => own(each) && changesFile(each))
    if (move.index !== step.index || !last || !changesFile(step)) return false
    return later.length > 0 || last.changes.some(isJudged)
  }
  if (!interrupts(turns, at, move)) return true
  if (!later.some((each) => meet(step, each)) || !isRaced(step, steps.slice(at + 1))) return false
  // To go back to one that was cut off is pointless until something has happened to the step at which it waits.
  const from = steps.slice(0, at).findLastIndex((each) => !own(each)) + 1
  const awaited = later.find(({ index }) => index === move.index)
  if (!awaited || turns[from - 1]?.index !== move.index || !turns[from]?.ready.includes(move.index))
    return true
  const atMost = { ...awaited, error: undefined, changes: LOOKS.includes(awaited.op) ? [] : awaited.uses }
  return steps.slice(from, at).some((made) => meet(made, atMost))
}
