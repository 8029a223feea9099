// What a check is given, and the steps that checks share.
import { clock } from '@x/core'
import type { Traits } from '../../testing-actor.js'
import { delay } from '../waiting.js'
import { type Actor, ensure, WATCH_MS } from './actor.js'

/** Each check has a target of its own, and three processes that hold nothing. */
export interface Setup {
  a: Actor
  b: Actor
  c: Actor
  target: string
  traits: Traits
  /** For a `slow` check: a time in ms by which any lease of this backend has run out. */
  pastLease: number
  /** Runs a scenario, unless an earlier check has. */
  once<T>(scenario: (setup: Setup) => Promise<T>): Promise<T>
}

export interface Check {
  name: string
  /** False if the backend does not offer what it checks. */
  applies(traits: Traits): boolean
  /** It waits for a lease to run out. */
  slow?: boolean
  /** Throws if the promise is broken. Gives a reason if it could not be put to the test. */
  run(setup: Setup): Promise<{ notChecked: string } | undefined> | Promise<void>
}

export const SHARED = { mode: 'shared' }

export const shares = ({ supports }: Traits): boolean => supports.shared
export const counts = ({ supports }: Traits): boolean =>
  Boolean(supports.permits) || (supports.shared && supports.files)

/** Makes a check of each function, by its name. */
export const checks = (applies: Check['applies'], runs: Record<string, Check['run']>): Check[] =>
  Object.entries(runs).map(([name, run]) => ({ name, applies, run }))

/** Of two that wait for a holder that is killed, one gets in, and the other only after that one's release. */
export async function mustPassToOne({ a, b, c }: Setup, what: string, options?: object): Promise<void> {
  await a.mustGet(what, options)
  for (const child of [b, c]) await child.mustQueue(options)
  await a.kill()
  const arrived: Actor[] = []
  const arrivals = [b, c].map(async (child) => arrived.push(await child.call('arrive').then(() => child)))
  await Promise.race(arrivals)
  await Promise.race([Promise.all(arrivals), delay(WATCH_MS)])
  ensure(arrived.length === 1, 'both waiters were granted the lock')
  await arrived[0]?.call('release')
  await Promise.all(arrivals)
}

const ENOUGH_REFUSALS = 10
/** No race begins after this, so that a slow backend stays within the check's time limit. */
const RACING_MS = 5000

/**
 * Runs `race`, which gives how often each process was kept out. On a busy machine some can finish before another
 * has begun, which proves nothing, so then it runs again.
 */
export async function contend({ a, b, c }: Setup, race: () => Promise<number[]>): Promise<void> {
  // A first lock may load a package and connect.
  for (const child of [a, b, c]) {
    await child.take()
    await child.call('release')
  }
  const until = clock() + RACING_MS
  for (let refusals = 0; refusals < ENOUGH_REFUSALS && clock() < until; ) {
    refusals += Math.min(...(await race()))
  }
}
