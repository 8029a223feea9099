import {
  type Awaitable,
  aFunction,
  awaited,
  check,
  drive,
  isPromise,
  type PathLike,
  quietly,
  runAsync,
  runSync,
  type Steps,
  Waiter,
} from '@x/core'
import { type Address, addressesOf, type LockTarget } from './acquire/address.js'
import type { Handle, Lock, LockSync } from './acquire/handle.js'
import { type InspectOptions, type LockOptions, settingsFrom } from './acquire/options.js'
import type { Scope } from './acquire/reentry.js'
import { takeInAnyMode } from './acquire/share.js'
import { asked, waitersOf } from './acquire/status.js'
import { take } from './acquire/take.js'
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
  return runAsync(acquiring(target, options, 'async', true))
}

export function tryAcquireSync(
  target: LockTarget,
  options: TryLockOptions & WithToken,
): (LockSync & HasToken) | null
export function tryAcquireSync(target: LockTarget, options?: TryLockOptions): LockSync | null
export function tryAcquireSync(target: LockTarget, options?: TryLockOptions): unknown {
  return runSync(acquiring(target, options, 'sync', true))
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

function* acquiring(
  target: LockTarget,
  options: LockOptions | undefined,
  caller: Caller,
  isTry = false,
): Steps<Handle | null> {
  const settings = settingsFrom(options, caller === 'sync', String(target))
  const waiter = new Waiter(settings.sync, isTry ? 0 : settings.timeout, [settings.signal])
  const handle = yield* take(yield* addressesOf(target, settings), settings, waiter, takeInAnyMode, isTry)
  return handle?.leaveOpen() ?? null
}

function* holding<T>(
  target: LockTarget,
  callback: Callback<T>,
  options: LockOptions | undefined,
  caller: Caller,
): Steps<T> {
  const sync = caller === 'sync'
  if (typeof callback !== 'function') check('callback', callback, aFunction, String(target))
  const settings = settingsFrom(options, sync, String(target))
  const waiter: Scope = new Waiter(sync, settings.timeout, [settings.signal])
  const handle = yield* take(yield* addressesOf(target, settings), settings, waiter, takeInAnyMode)
  waiter.handle = handle
  let result: Awaitable<T>
  try {
    // An async function calls back only after it has returned, whether or not it had to wait.
    if (!sync) yield Promise.resolve()
    // Nothing can wait for a sync callback, so only re-entry needs to know what runs inside it.
    result =
      sync && !handle.isReentrant ? callback(handle as never) : waiter.callBack(callback, handle as never)
    if (isPromise(result)) result = yield* awaited(result, sync, 'The callback', String(target))
  } catch (error) {
    waiter.endCallback()
    yield* quietly(handle.end(sync))
    throw error
  }
  waiter.endCallback()
  yield* handle.end(sync)
  if (handle.loss) throw handle.loss
  return result as T
}

function* inspecting(
  target: PathLike,
  options: InspectOptions | undefined,
  caller: Caller,
): Steps<LockStatus> {
  const settings = settingsFrom(options, caller === 'sync', String(target))
  const { backend, sync } = settings
  const address = asked((yield* addressesOf([target], settings))[0] as Address, sync)
  if (!backend.inspect) throw unsupported(backend, address.key, 'inspect()')
  const waiter = new Waiter(sync, Number.POSITIVE_INFINITY)
  const holders = (yield* waiter.race(backend.inspect(address), waiter.deadline)) ?? []
  const waiters = (yield* waiter.race(drive(waitersOf(backend, address, holders)), waiter.deadline)) ?? []
  return { locked: holders.length > 0, holders, waiters }
}
