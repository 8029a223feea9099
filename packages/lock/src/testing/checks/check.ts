// What a check is given, and the steps that checks share.
import { clock, codeOf } from '@x/core'
import type { Traits } from '../../testing-actor.js'
import { delay } from '../waiting.js'
import type { Worker } from '../worker.js'

/** Each check has a target of its own, and three processes that hold nothing. */
export interface Setup {
  a: Worker
  b: Worker
  c: Worker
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
  applies?(traits: Traits): boolean
  /** It waits for a lease to run out. */
  slow?: true
  /** Throws if the promise is broken. Gives a reason if it could not be put to the test. */
  run(setup: Setup): Promise<{ notChecked: string } | undefined> | Promise<void>
}

export const SHARED = { mode: 'shared' }
export const FOR_EVER = { timeout: Number.POSITIVE_INFINITY }
/** How long a waiter is given to get in where it must not. */
export const WATCH_MS = 200

export const shares = ({ supports }: Traits): boolean => supports.shared
export const counts = ({ supports }: Traits): boolean =>
  Boolean(supports.permits) || (supports.shared && supports.files)

export function ensure(condition: unknown, otherwise: string): void {
  if (!condition) throw new Error(otherwise)
}

export async function mustFail(call: Promise<unknown>, code: string, what: string): Promise<void> {
  const got = await call.then(
    () => 'success',
    (error) => codeOf(error) ?? error.message,
  )
  ensure(got === code, `${what} must end in ${code}; got ${got}`)
}

/** False if the call fails with this code. */
export function succeeds(call: Promise<unknown>, code: string): Promise<boolean> {
  return call.then(
    () => true,
    (error) => (codeOf(error) === code ? false : Promise.reject(error)),
  )
}

export async function mustGet(child: Worker, target: string, what: string, options?: object): Promise<void> {
  ensure(await child.call('tryTake', target, options), `${what} was refused`)
}

export async function mustNotGet(
  child: Worker,
  target: string,
  what: string,
  options?: object,
): Promise<void> {
  ensure(!(await child.call('tryTake', target, options)), `${what} was granted`)
}

export async function mustQueue(child: Worker, target: string, options?: object): Promise<void> {
  ensure(await child.call('queue', target, options), 'a lock that is held was granted again')
}

/** Of two that are queued, one gets in, and the other only after that one's release. */
export async function mustArriveInTurn(waiters: Worker[]): Promise<void> {
  const arrived: Worker[] = []
  const arrivals = waiters.map(async (child) => arrived.push(await child.call('arrive').then(() => child)))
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
export async function contend({ a, b, c, target }: Setup, race: () => Promise<number[]>): Promise<void> {
  // A first lock may load a package and connect.
  for (const child of [a, b, c]) {
    await child.call('take', target, FOR_EVER)
    await child.call('release')
  }
  const until = clock() + RACING_MS
  for (let refusals = 0; refusals < ENOUGH_REFUSALS && clock() < until; ) {
    refusals += Math.min(...(await race()))
  }
}
