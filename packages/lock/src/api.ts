import {
  type Awaitable,
  aFunction,
  check,
  isPromise,
  type PathLike,
  promiseRefused,
  quietly,
  runAsync,
  runSync,
  type Steps,
  settle,
} from '@x/core'
import { type Address, addressesOf, type LockTarget, listTargets } from './acquire/address.js'
import { Handle, type Lock, type LockSync } from './acquire/handle.js'
import {
  type InspectOptions,
  type LockOptions,
  type Settings,
  settingsFrom,
  unsupported,
} from './acquire/options.js'
import { take, tryTake } from './acquire/take.js'
import { Waiter } from './acquire/waiter.js'
import type { Holder } from './backend.js'

export type TryLockOptions = Omit<LockOptions, 'timeout' | 'onWait'>

export interface LockStatus {
  locked: boolean
  holders: Holder[]
}

/** Waits for the lock on `target`, which need not exist. Rejects with `ELOCKTIMEOUT` if time runs out. */
export function acquire(target: LockTarget, options?: LockOptions): Promise<Lock> {
  return runAsync(acquiring(target, options, false)) as Promise<Lock>
}

/** As `acquire`, blocking the thread while it waits. */
export function acquireSync(target: LockTarget, options?: LockOptions): LockSync {
  return runSync(acquiring(target, options, true))
}

/** Takes the lock if that needs no waiting; gives `null` if it is held, or others are waiting for it. */
export function tryAcquire(target: LockTarget, options?: TryLockOptions): Promise<Lock | null> {
  return runAsync(trying(target, options, false)) as Promise<Lock | null>
}

export function tryAcquireSync(target: LockTarget, options?: TryLockOptions): LockSync | null {
  return runSync(trying(target, options, true))
}

/** Holds the lock while `callback` runs, and gives its result; `ELOCKLOST` if the lock was lost meanwhile. */
export function withLock<T>(
  target: LockTarget,
  callback: (lock: Lock) => Awaitable<T>,
  options?: LockOptions,
): Promise<T> {
  return runAsync(holding(target, callback as (lock: unknown) => Awaitable<T>, options, false))
}

/** As `withLock`. The callback must not return a promise. */
export function withLockSync<T>(
  target: LockTarget,
  callback: (lock: LockSync) => T,
  options?: LockOptions,
): T {
  return runSync(holding(target, callback, options, true))
}

/** Who holds the lock at this moment. Creates and changes nothing. */
export function inspect(target: PathLike, options?: InspectOptions): Promise<LockStatus> {
  return runAsync(inspecting(target, options, false))
}

export function inspectSync(target: PathLike, options?: InspectOptions): LockStatus {
  return runSync(inspecting(target, options, true))
}

function* prepare(
  target: LockTarget,
  options: LockOptions | undefined,
  sync: boolean,
): Steps<[Address[], Settings]> {
  const targets = listTargets(target)
  const settings = settingsFrom(options, sync, String(targets[0]))
  return [yield* addressesOf(targets, settings), settings]
}

function* acquiring(target: LockTarget, options: LockOptions | undefined, sync: boolean): Steps<Handle> {
  const [addresses, settings] = yield* prepare(target, options, sync)
  return yield* take(addresses, settings)
}

function* trying(target: LockTarget, options: LockOptions | undefined, sync: boolean): Steps<Handle | null> {
  const [addresses, settings] = yield* prepare(target, options, sync)
  const result = yield* tryTake(addresses, { ...settings, timeout: 0 })
  return result instanceof Handle ? result : null
}

function* holding<T>(
  target: LockTarget,
  callback: (lock: Handle) => Awaitable<T>,
  options: LockOptions | undefined,
  sync: boolean,
): Steps<T> {
  check('callback', callback, aFunction, String(target))
  const handle = yield* acquiring(target, options, sync)
  let result: T
  try {
    // An async function calls back only after it has returned, whether or not it had to wait.
    if (!sync) yield Promise.resolve()
    const returned = callback(handle)
    if (sync && isPromise(returned)) throw promiseRefused(returned, 'The callback', String(target))
    result = yield* settle(returned)
  } catch (error) {
    yield* quietly(handle.letGo(sync))
    throw error
  }
  yield* handle.letGo(sync)
  if (handle.loss) throw handle.loss
  return result
}

function* inspecting(
  target: PathLike,
  options: InspectOptions | undefined,
  sync: boolean,
): Steps<LockStatus> {
  const [addresses, settings] = yield* prepare([target], options, sync)
  const { backend } = settings
  const { key, io } = addresses[0] as Address
  if (!backend.inspect) throw unsupported(backend, key, 'inspect()')
  const answer = backend.inspect({ key, sync, local: io?.local ?? false })
  // The waiter's timer keeps the process alive, which a backend's own sockets must not.
  const holders = (yield* new Waiter(settings).race(answer, Number.POSITIVE_INFINITY)) ?? []
  return { locked: holders.length > 0, holders }
}
