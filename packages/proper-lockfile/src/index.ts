// proper-lockfile's interface, on a protocol that admits one holder and replaces a dead one at once.
import { runAsync, runSync } from '@x/core'
import * as steps from './locks.js'
import type { CheckOptions, LockOptions, UnlockOptions } from './options.js'

export type { CheckOptions, LockOptions, UnlockOptions }

/** Takes the lock, and gives the function that releases it. Fails with `ELOCKED` if it is held. */
export async function lock(file: string, options?: LockOptions): Promise<() => Promise<void>> {
  const held = await runAsync(steps.lock(file, options, false))
  return () => runAsync(steps.release(held, false))
}

export function lockSync(file: string, options?: LockOptions): () => void {
  refuseRetries(options)
  const held = runSync(steps.lock(file, options, true))
  return () => runSync(steps.release(held, true))
}

/** Releases a lock that this thread holds. Fails with `ENOTACQUIRED` if it holds none on the file. */
export function unlock(file: string, options?: UnlockOptions): Promise<void> {
  return runAsync(steps.unlock(file, options, false))
}

export function unlockSync(file: string, options?: UnlockOptions): void {
  refuseRetries(options)
  runSync(steps.unlock(file, options, true))
}

/** Whether the lock is held. */
export function check(file: string, options?: CheckOptions): Promise<boolean> {
  return runAsync(steps.check(file, options, false))
}

export function checkSync(file: string, options?: CheckOptions): boolean {
  refuseRetries(options)
  return runSync(steps.check(file, options, true))
}

function refuseRetries(options: LockOptions | undefined): void {
  const retries = options?.retries
  const count = typeof retries === 'object' ? (retries as { retries?: unknown } | null)?.retries : retries
  if (typeof count === 'number' && count > 0)
    throw steps.failure('ESYNC', 'Cannot use retries with the sync api')
}

// For lib/lockfile.js. It is not enumerable, since proper-lockfile's own main module lacks it.
Object.defineProperty(lock, 'getLocks', { value: () => steps.locks })

export default Object.assign(lock, { lock, unlock, lockSync, unlockSync, check, checkSync })
