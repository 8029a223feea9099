// Timers and a clock that go on working while a test has put fake ones in place.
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
  const faked = NAMES.some((name) => builtin[name].name.startsWith('bound ') || 'clock' in builtin[name])
  return faked ? undefined : (Object.fromEntries(NAMES.map((name) => [name, builtin[name]])) as Timers)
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

let real = findReal()

/** The real timers, whatever a test has put in their place. */
export function timers(): Timers {
  real ??= findReal() ?? borrowReal()
  return real ?? builtin
}

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1

/** Milliseconds on a clock that is never set. (`performance` would load a module.) */
export function clock(): number {
  return process.uptime() * 1000
}

const findRealNow = () => (/^function now\(\) \{\s+\[native/.test(String(Date.now)) ? Date.now : undefined)
let realNow = /* @__PURE__ */ findRealNow()

/** `Date.now`, to compare with the times of files: the real one, if it has been in place since we were loaded. */
export function wallClock(): number {
  realNow ??= findRealNow()
  return (realNow ?? Date.now)()
}

let cell: Int32Array | undefined

export function* sleep(ms: number, sync: boolean): Steps<void> {
  if (!sync) return void (yield new Promise((resolve) => timers().setTimeout(resolve, ms)))
  cell ??= new Int32Array(new SharedArrayBuffer(4))
  Atomics.wait(cell, 0, 0, ms)
}

const LONGEST_RUN_MS = 4
let run: { since: number; over: Promise<void> } | undefined

/** Gives the event loop a turn if calls that never had to wait have kept it from one for too long. */
export function* yieldToEventLoop(): Steps<void> {
  if (run) {
    if (clock() - run.since > LONGEST_RUN_MS) yield run.over
    return
  }
  // A fake immediate may never come, and every later call would wait for it.
  if (timers() !== real) return
  const over = new Promise<void>((resolve) =>
    timers().setImmediate(() => {
      run = undefined
      resolve()
    }),
  )
  run = { since: clock(), over }
}
