// What a child process can do with the backend under test, for `checkBackend`.
import { readFileSync, writeFileSync } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Lock, LockSync } from './acquire/handle.js'
import { type LockOptions, settingsFrom } from './acquire/options.js'
import { acquire, acquireSync, inspect, tryAcquire, withLock } from './api.js'
import type { Backend } from './backend.js'

let backend: Backend
const held: (Lock | LockSync)[] = []
let waiting: Promise<Lock> | undefined
let controller = new AbortController()

export interface Traits {
  supports: Backend['supports']
  lease: number | undefined
  inspects: boolean
}

export async function load(url: string): Promise<Traits> {
  const { default: exported } = await import(url)
  backend = typeof exported === 'function' ? await exported() : exported
  if (!backend)
    throw new TypeError(`${url} must have a backend, or a function that gives one, as its default export`)
  settingsFrom({ backend }, false, url)
  return { supports: { ...backend.supports }, lease: backend.lease, inspects: backend.inspect !== undefined }
}

/** Gives `recovered`. */
export async function take(target: string, options?: LockOptions): Promise<boolean> {
  return keep(await acquire(target, { ...options, backend }))
}

export function takeSync(target: string, options?: LockOptions): boolean {
  return keep(acquireSync(target, { ...options, backend }))
}

export async function tryTake(target: string, options?: LockOptions): Promise<boolean> {
  const lock = await tryAcquire(target, { ...options, backend })
  if (lock) keep(lock)
  return lock !== null
}

/** Answers once the call waits; false if it was granted without waiting. */
export function queue(target: string, options?: LockOptions): Promise<boolean> {
  controller = new AbortController()
  return new Promise((resolve, reject) => {
    const { signal } = controller
    waiting = acquire(target, { timeout: Infinity, ...options, backend, signal, onWait: () => resolve(true) })
    waiting.then(() => resolve(false), reject)
  })
}

/** Answers once the call from `queue` holds the lock. */
export async function arrive(): Promise<boolean> {
  return keep(await (waiting as Promise<Lock>))
}

export function abort(): Promise<boolean> {
  controller.abort(new Error('called off'))
  return arrive()
}

export function holders(target: string): Promise<unknown> {
  return inspect(target, { backend }).then((status) => status.holders)
}

export function assertHeld(): void {
  for (const lock of held) lock.assertHeld()
}

export function lost(): Promise<void> {
  const { signal } = held[0] as Lock
  return new Promise((resolve) =>
    signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve()),
  )
}

export async function release(): Promise<void> {
  for (const lock of held.splice(0)) await lock.release()
}

/** A read and a write that only the lock keeps together. */
export async function increment(target: string, file: string, times: number): Promise<void> {
  const once = async (): Promise<void> => {
    const count = Number(readFileSync(file, 'utf8'))
    await nextTurn()
    writeFileSync(file, String(count + 1).padStart(9), { flag: 'r+' })
  }
  for (let done = 0; done < times; done++) await withLock(target, once, { backend, timeout: Infinity })
}

/** After this the process ends, unless the backend keeps it alive. */
export function retire(): void {
  process.channel?.unref()
}

function keep(lock: Lock | LockSync): boolean {
  held.push(lock)
  return lock.recovered
}
