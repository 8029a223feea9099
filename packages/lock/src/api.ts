import {
  type Awaitable,
  aFunction,
  check,
  drive,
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
import { type InspectOptions, type LockOptions, type Settings, settingsFrom } from './acquire/options.js'
import { enterScope, leaveScope } from './acquire/reentry.js'
import { waitersOf } from './acquire/status.js'
import { take, tryTake } from './acquire/take.js'
import { Waiter } from './acquire/waiter.js'
import type { Holder } from './backend.js'
import { unsupported } from './errors.js'

export type TryLockOptions = Omit<LockOptions, 'timeout' | 'onWait'>

export interface LockStatus {
  locked: boolean
  holders: Holder[]
  /** The next one first. All the async waiters of one thread count as one. */
  waiters: Holder[]
}

// Each function has a signature for a caller that asks for a token, and so is sure to get one.
type WithToken = { token: true }
type HasToken = { readonly token: bigint }

/** Waits for the lock on `target`, which need not exist. Rejects with `ELOCKTIMEOUT` if time runs out. */
export function acquire(target: LockTarget, options: LockOptions & WithToken): Promise<Lock & HasToken>
export function acquire(target: LockTarget, options?: LockOptions): Promise<Lock>
export function acquire(target: LockTarget, options?: LockOptions): Promise<unknown> {
  return runAsync(acquiring(target, options, 'async'))
}

/** As `acquire`, blocking the thread while it waits. */
export function acquireSync(target: LockTarget, options: LockOptions & WithToken): LockSync & HasToken
export function acquireSync(target: LockTarget, options?: LockOptions): LockSync
export function acquireSync(target: LockTarget, options?: LockOptions): unknown {
  return runSync(acquiring(target, options, 'sync'))
}

/** Takes the lock if that needs no waiting; gives `null` if it is held, or others are waiting for it. */
export function tryAcquire(
  target: LockTarget,
  options: TryLockOptions & WithToken,
): Promise<(Lock & HasToken) | null>
export function tryAcquire(target: LockTarget, options?: TryLockOptions): Promise<Lock | null>
export function tryAcquire(target: LockTarget, options?: TryLockOptions): Promise<unknown> {
  return runAsync(trying(target, options, 'async'))
}

export function tryAcquireSync(
  target: LockTarget,
  options: TryLockOptions & WithToken,
): (LockSync & HasToken) | null
export function tryAcquireSync(target: LockTarget, options?: TryLockOptions): LockSync | null
export function tryAcquireSync(target: LockTarget, options?: TryLockOptions): unknown {
  return runSync(trying(target, options, 'sync'))
}

/** Holds the lock while `callback` runs, and gives its result; `ELOCKLOST` if the lock was lost meanwhile. */
export function withLock<T>(
  target: LockTarget,
  callback: (lock: Lock & HasToken) => Awaitable<T>,
  options: LockOptions & WithToken,
): Promise<T>
export function withLock<T>(
  target: LockTarget,
  callback: (lock: Lock) => Awaitable<T>,
  options?: LockOptions,
): Promise<T>
export function withLock<T>(target: LockTarget, callback: Callback<T>, options?: LockOptions): Promise<T> {
  return runAsync(holding(target, callback, options, 'async'))
}

/** As `withLock`. The callback must not return a promise. */
export function withLockSync<T>(
  target: LockTarget,
  callback: (lock: LockSync & HasToken) => T,
  options: LockOptions & WithToken,
): T
export function withLockSync<T>(target: LockTarget, callback: (lock: LockSync) => T, options?: LockOptions): T
export function withLockSync<T>(target: LockTarget, callback: Callback<T>, options?: LockOptions): T {
  return runSync(holding(target, callback, options, 'sync'))
}

/** Who holds the lock at this moment, and who waits for it. Creates and changes nothing. */
export function inspect(target: PathLike, options?: InspectOptions): Promise<LockStatus> {
  return runAsync(inspecting(target, options, 'async'))
}

export function inspectSync(target: PathLike, options?: InspectOptions): LockStatus {
  return runSync(inspecting(target, options, 'sync'))
}

type Caller = 'sync' | 'async'
type Callback<T> = (lock: never) => Awaitable<T>

function* prepare(
  target: LockTarget,
  options: LockOptions | undefined,
  caller: Caller,
): Steps<[Address[], Settings]> {
  const targets = listTargets(target)
  const settings = settingsFrom(options, caller === 'sync', String(targets[0]))
  return [yield* addressesOf(targets, settings), settings]
}

function* acquiring(target: LockTarget, options: LockOptions | undefined, caller: Caller): Steps<Handle> {
  const [addresses, settings] = yield* prepare(target, options, caller)
  return yield* take(addresses, settings)
}

function* trying(target: LockTarget, options: LockOptions | undefined, caller: Caller): Steps<Handle | null> {
  const [addresses, settings] = yield* prepare(target, options, caller)
  const result = yield* tryTake(addresses, { ...settings, timeout: 0 })
  return result instanceof Handle ? result : null
}

function* holding<T>(
  target: LockTarget,
  callback: Callback<T>,
  options: LockOptions | undefined,
  caller: Caller,
): Steps<T> {
  check('callback', callback, aFunction, String(target))
  const [addresses, settings] = yield* prepare(target, options, caller)
  const { sync } = settings
  const handle = yield* take(addresses, settings)
  let result: T
  try {
    // An async function calls back only after it has returned, whether or not it had to wait.
    if (!sync) yield Promise.resolve()
    const call = (): Awaitable<T> => callback(handle as never)
    const returned = handle.isReentrant ? enterScope(handle, settings, call) : call()
    if (sync && isPromise(returned)) throw promiseRefused(returned, 'The callback', String(target))
    result = yield* settle(returned)
  } catch (error) {
    yield* quietly(handle.letGo(sync))
    throw error
  } finally {
    if (handle.isReentrant) leaveScope()
  }
  yield* handle.letGo(sync)
  if (handle.loss) throw handle.loss
  return result
}

function* inspecting(
  target: PathLike,
  options: InspectOptions | undefined,
  caller: Caller,
): Steps<LockStatus> {
  const [addresses, settings] = yield* prepare([target], options, caller)
  const { backend, sync } = settings
  const { key, io } = addresses[0] as Address
  if (!backend.inspect) throw unsupported(backend, key, 'inspect()')
  const address = { key, sync, local: io?.local ?? false }
  // The waiter's timer keeps the process alive, which a backend's own sockets must not.
  const waiter = new Waiter(settings)
  const holders = (yield* waiter.race(backend.inspect(address), Number.POSITIVE_INFINITY)) ?? []
  const waiters =
    (yield* waiter.race(drive(waitersOf(backend, address, holders)), Number.POSITIVE_INFINITY)) ?? []
  return { locked: holders.length > 0, holders, waiters }
}
