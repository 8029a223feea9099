export { AtomicError, type ErrorCode } from '@x/core'
export type { LockTarget } from './acquire/address.js'
export type { Lock, LockSync } from './acquire/handle.js'
export type { InspectOptions, LockOptions } from './acquire/options.js'
export type { LockStatus, TryLockOptions } from './api.js'
export {
  acquire,
  acquireSync,
  inspect,
  inspectSync,
  tryAcquire,
  tryAcquireSync,
  withLock,
  withLockSync,
} from './api.js'
export type { Backend, Grant, Holder, LockAddress, LockMode, LockRequest } from './backend.js'
export { LockError, type LockErrorCode } from './errors.js'
