// What a child process can do with the backend under test, for `checkBackend`.
import { readdirSync, readFileSync, readSync, unlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises'
import { codeOf } from '@x/core'
import type { Lock, LockSync } from './acquire/handle.js'
import type { LockOptions } from './acquire/options.js'
import { acquire, acquireSync, inspect, type LockStatus, tryAcquire, withLock } from './api.js'
import type { Backend, Grant, LockRequest } from './backend.js'
import { loadBackend } from './load-backend.js'
import { type Exports, loadModule } from './testing/load.js'
import { WAKE_FD } from './testing/messages.js'

/** Long enough that the lock is held at most attempts, and that two who hold it together meet. */
const STAY_MS = 5

let module: Exports
let backend: Backend
const held: { target: string; lock: Lock | LockSync }[] = []
let waiting: Promise<boolean> | undefined
let controller = new AbortController()

export interface Traits {
  supports: Backend['supports']
  lease: number | undefined
  inspects: boolean
  listsWaiters: boolean
  verifies: boolean
  downgrades: boolean
  /** The module can take a lock away from its holder. */
  revokes: boolean
}

/** Takes a module's URL, or anything else that `x-lock --backend` does. */
export async function load(url: string): Promise<void> {
  module = url.startsWith('file:') ? await loadModule(url) : { default: await loadBackend(url) }
  backend = typeof module.default === 'function' ? await module.default() : module.default
  if (typeof backend?.attempt !== 'function')
    throw new TypeError(`${url} must have a backend, or a function that gives one, as its default export`)
}

/** Makes one attempt and keeps nothing, to see the request that the backend gets and any grant that it gives. */
async function sample(target: string): Promise<{ request?: LockRequest; grant?: Grant | null }> {
  const seen: Awaited<ReturnType<typeof sample>> = {}
  const attempt = async (request: LockRequest): Promise<Grant | null> =>
    Object.assign(seen, { request, grant: await backend.attempt(request) }).grant
  const lock = await tryAcquire(target, {
    backend: { name: backend.name, supports: backend.supports, attempt },
  })
  await lock?.release()
  return seen
}

export async function traits(target: string): Promise<Traits> {
  // A backend that cannot grant at all is for the checks to report.
  const grant = (await sample(target).catch(() => undefined))?.grant
  return {
    supports: { ...backend.supports },
    lease: backend.lease,
    inspects: backend.inspect !== undefined,
    listsWaiters: backend.waiters !== undefined,
    verifies: grant?.verify !== undefined,
    downgrades: grant?.downgrade !== undefined,
    revokes: typeof module.revoke === 'function',
  }
}

export async function revoke(target: string): Promise<void> {
  const { request } = await sample(target)
  await (module.revoke as (key?: string) => unknown)(request?.key)
}

/** Gives `recovered`. */
export async function take(target: string, options?: LockOptions): Promise<boolean> {
  return keep(target, await acquire(target, { ...options, backend }))
}

export function takeSync(target: string, options?: LockOptions): boolean {
  return keep(target, acquireSync(target, { ...options, backend }))
}

export async function tryTake(target: string, options?: LockOptions): Promise<boolean> {
  const lock = await tryAcquire(target, { ...options, backend })
  if (lock) keep(target, lock)
  return lock !== null
}

/** Answers once the call waits; false if it was granted without waiting. */
export function queue(target: string, options?: LockOptions): Promise<boolean> {
  controller = new AbortController()
  return new Promise((resolve, reject) => {
    const { signal } = controller
    waiting = take(target, { timeout: Infinity, ...options, signal, onWait: () => resolve(true) })
    waiting.then(() => resolve(false), reject)
  })
}

/** Answers once the call from `queue` holds the lock. */
export function arrive(): Promise<boolean> | undefined {
  return waiting
}

export function abort(): Promise<boolean> | undefined {
  controller.abort(new Error('called off'))
  return waiting
}

/** Makes one attempt after another, until `stopTrying`, which says whether any succeeded. */
export function startTrying(target: string): void {
  controller = new AbortController()
  const { signal } = controller
  const tryAgain = async (): Promise<boolean> => {
    for (; !signal.aborted; await nextTurn()) if (await tryTake(target)) return true
    return false
  }
  waiting = tryAgain()
}

export const stopTrying = abort

export function status(target: string): Promise<LockStatus> {
  return inspect(target, { backend })
}

export function token(): bigint | undefined {
  return held[0]?.lock.token
}

export async function downgrade(): Promise<void> {
  await held[0]?.lock.downgrade()
}

export async function assertHeld(target?: string): Promise<void> {
  for (const { lock } of holdsOf(target)) await lock.assertHeld()
}

export function hearsOfLoss(target: string, ms: number): Promise<boolean> {
  return delay(ms, false, { signal: holdsOf(target)[0]?.lock.signal }).catch(() => true)
}

export async function release(target?: string): Promise<void> {
  for (const hold of holdsOf(target)) {
    held.splice(held.indexOf(hold), 1)
    await hold.lock.release()
  }
}

/**
 * Gives how often it was kept out. The queue spares a backend most attempts at a lock that is held, so the first
 * half of the turns do not wait in it.
 */
async function holdOften(
  target: string,
  work: () => Promise<void>,
  options: LockOptions,
  times: number,
): Promise<number> {
  let keptOut = 0
  const onWait = (): void => void keptOut++
  for (let done = 0; done < times; ) {
    try {
      await withLock(target, work, { ...options, backend, onWait, timeout: done < times / 2 ? 0 : Infinity })
      done++
    } catch (error) {
      if (codeOf(error) !== 'ELOCKTIMEOUT') throw error
      keptOut++
      await delay(1)
    }
  }
  return keptOut
}

/** A read and a write that only the lock keeps together. Gives how often it was kept out. */
export function increment(target: string, file: string, times: number): Promise<number> {
  const once = async (): Promise<void> => {
    const count = Number(readFileSync(file, 'utf8'))
    await delay(STAY_MS)
    writeFileSync(file, String(count + 1).padStart(9), { flag: 'r+' })
  }
  return holdOften(target, once, {}, times)
}

/** Holds the lock many times, and gives the other holders that it met there: each leaves a file in `room`. */
export async function meet(
  target: string,
  room: string,
  options: LockOptions,
  times: number,
): Promise<{ met: string[]; keptOut: number }> {
  const name = `${options.mode ?? 'exclusive'}-${process.pid}`
  const met = new Set<string>()
  const visit = async (): Promise<void> => {
    writeFileSync(join(room, name), '')
    await delay(STAY_MS)
    for (const other of readdirSync(room)) if (other !== name) met.add(other)
    unlinkSync(join(room, name))
  }
  const keptOut = await holdOften(target, visit, options, times)
  return { met: [...met], keptOut }
}

/** Stands in for a pause where there are no signals. */
export function block(): void {
  readSync(WAKE_FD, Buffer.alloc(1))
}

/** After this the process ends, unless the backend keeps it alive. */
export function retire(): void {
  process.channel?.unref()
}

/** All of them, without a target. */
function holdsOf(target: string | undefined): typeof held {
  return held.filter((hold) => hold.target === (target ?? hold.target))
}

function keep(target: string, lock: Lock | LockSync): boolean {
  held.push({ target, lock })
  return lock.recovered
}
