// Timers and a clock that go on working while a test has put fake ones in place.
import { shared } from './registry.js'
import type { Steps } from './steps.js'

const builtin = process.getBuiltinModule('node:timers')

const NAMES = [
  'setTimeout',
  'clearTimeout',
  'setInterval',
  'clearInterval',
  'setImmediate',
  'clearImmediate',
] as const

type Timers = Pick<typeof builtin, (typeof NAMES)[number]>

/** node:test's fakes are bound functions, and those of Sinon, Jest and Vitest carry their clock. */
function findReal(): Timers | undefined {
  for (const name of NAMES) if (builtin[name].name.startsWith('bound ') || 'clock' in builtin[name]) return
  const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, clearImmediate } = builtin
  return { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, clearImmediate }
}

/** For when the fakes came first. No fake reaches a socket's idle timer, whose class can make more. */
function borrowReal(): Timers | undefined {
  const socket = new (process.getBuiltinModule('node:net').Socket)().setTimeout(LONGEST_TIMER_MS)
  const idle = Object.getOwnPropertySymbols(socket)
    .map((key) => Reflect.get(socket, key))
    .find((value) => value?.refresh)
  socket.setTimeout(0)
  if (!idle) return undefined
  const starter =
    ({ repeats }: { repeats: boolean }) =>
    (callback: () => void, ms = 1): NodeJS.Timeout =>
      new idle.constructor(callback, ms, undefined, repeats, true).refresh()
  const stop = (timer?: NodeJS.Timeout): unknown => timer?.close()
  const made = NAMES.map((name) => [
    name,
    name.startsWith('clear') ? stop : starter({ repeats: name === 'setInterval' }),
  ])
  return Object.fromEntries(made)
}

/** A copy that is loaded after the fakes gets them from one that came before. */
const found = shared('timers', { real: findReal() })

/** The real timers, whatever a test has put in their place. */
export function timers(): Timers {
  found.real ??= findReal() ?? borrowReal()
  return found.real ?? builtin
}

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1

/** Milliseconds on a clock that is never set. (`performance` would load a module.) */
export function clock(): number {
  return process.uptime() * 1000
}

const NATIVE_NOW = /^function now\(\) \{\s+\[native/
let realNow = NATIVE_NOW.test(String(Date.now)) ? Date.now : undefined

/** `Date.now`, to compare with the times of files: the real one, if it has been in place since we were loaded. */
export function wallClock(): number {
  if (!realNow && NATIVE_NOW.test(String(Date.now))) realNow = Date.now
  return (realNow ?? Date.now)()
}

let cell: Int32Array | undefined

export function* sleep(ms: number, sync: boolean): Steps<void> {
  if (!sync) return void (yield new Promise((resolve) => timers().setTimeout(resolve, ms)))
  cell ??= new Int32Array(new SharedArrayBuffer(4))
  Atomics.wait(cell, 0, 0, ms)
}

const LONGEST_RUN_MS = 4
let runningSince = 0
let turn: Promise<void> | undefined

/** Once calls that never had to wait have run for a while: a turn of the event loop, for all of them to await. */
export function dueTurn(): Promise<void> | undefined {
  runningSince ||= clock()
  // A fake immediate may never come, and every later call would wait for it.
  if (clock() - runningSince <= LONGEST_RUN_MS || timers() !== found.real) return undefined
  turn ??= new Promise((resolve) =>
    timers().setImmediate(() => {
      turn = undefined
      runningSince = 0
      resolve()
    }),
  )
  return turn
}
