// Each batch keeps a few descriptors open for each file, so calls on a thousand files cannot all run at once.
import { advance, enter, leave, lineOf, platform, type Steps, shared } from '@x/core'
import type { Call } from './call.js'

/** More would only hold their locks while they waited for the thread pool. Those in slow callbacks do not count. */
const MOST_AT_WORK = 64
/** So few files fit under any limit, which then need not be asked for. */
const FEW = 4
const DESCRIPTORS_PER_FILE = 4
/** Node's own. */
const RESERVED = 32
/** Where the system does not tell: Node raises its limit to about this at least. */
const USUAL_LIMIT = 8192

interface Gate {
  files: number
  atWork: number
  room?: number
}

/** A call waits for those that its callback makes, so each depth has a gate of its own, half as wide as the last. */
const gates = shared<Gate[]>('gates', [])

export interface Pass {
  /** More than a few files are at work. */
  readonly isCrowded: boolean
  leave(): void
  /** Call it on finding no descriptor. False if no other batch has any to give back. */
  narrow(): boolean
}

export function* enterGate(call: Call): Steps<Pass> {
  let depth = 0
  for (let { outer } = call; outer; outer = outer.outer) depth++
  gates[depth] ??= { files: 0, atWork: 0 }
  const gate = gates[depth] as Gate
  const key = `\0gate ${depth}`
  let [files, atWork] = [call.places.length, call.places.length]
  if (gate.files + files > FEW >> depth || gate.room !== undefined) {
    gate.room ??=
      ((platform().descriptorLimit?.() ?? USUAL_LIMIT) - RESERVED) / DESCRIPTORS_PER_FILE / (2 << depth)
    const line = lineOf(key)
    const fits = (): boolean => gate.files + files <= (gate.room ?? 0) && gate.atWork < MOST_AT_WORK
    // It stands apart from the call's lines, as a wait here holds up no other file and uses up no timeout.
    const place = { lines: new Set<typeof line>(), isNested: false, wake: () => call.wake() }
    enter(line, place)
    try {
      while (line.waiters.values().next().value !== place || !(gate.files === 0 || fits())) {
        yield* call.sleep(Number.POSITIVE_INFINITY)
        call.left()
      }
    } finally {
      leave(line, place)
      advance(line)
    }
  }
  gate.files += files
  gate.atWork += atWork
  /** A batch that waits for its lock has nothing open. */
  const giveBack = (keepsFiles = false): void => {
    gate.atWork -= atWork
    atWork = 0
    gate.files -= keepsFiles ? 0 : files
    if (!keepsFiles) files = 0
    if (gate.room === undefined) return
    const line = lineOf(key)
    if (gate.files === 0 && line.waiters.size === 0) delete gate.room
    advance(line)
  }
  call.onBlocked = () => giveBack(call.lines.size <= call.files.length)
  return {
    isCrowded: gate.room !== undefined,
    leave: giveBack,
    narrow() {
      gate.room = Math.min(gate.room ?? gate.files, (gate.files - files) / 2)
      return gate.files > files
    },
  }
}
