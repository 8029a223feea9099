export type { LockStatus, TryLockOptions } from './api.js'
export type { Backend, Grant, Holder, LockAddress, LockMode, LockRequest } from './backend.js'
export type { LockTarget } from './core/address.js'
export type { Lock, LockSync } from './core/handle.js'
export type { InspectOptions, LockOptions } from './core/options.js'
export type { LockErrorCode } from './errors.js'
export {
  acquire,
  acquireSync,
  inspect,
  inspectSync,
  LockError,
  tryAcquire,
  tryAcquireSync,
  withLock,
  withLockSync,
} from './internal.js'
