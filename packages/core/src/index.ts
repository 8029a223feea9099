// What the layers above may use. Nothing here knows about locks or commits.
export {
  AtomicError,
  adopt,
  badArgument,
  badReturn,
  codeOf,
  type ErrorCode,
  explain,
  systemError,
  traceToCaller,
} from './errors.js'
export { atExit } from './exit.js'
export { fs, READ_PLAINLY } from './fs.js'
export { INLINE_BYTES, Io, NOT_PERMITTED } from './io.js'
export { isPlanted, locate, makeDirectories, type Place, STICKY } from './locate.js'
export {
  aBoolean,
  aFunction,
  aName,
  anInteger,
  aPath,
  aSignal,
  check,
  checkOptions,
  isObject,
  parseObject,
  type Rule,
  refuse,
} from './options.js'
export { HeldFile } from './owner/held-file.js'
export { liveness } from './owner/liveness.js'
export { DEFAULT_LEASE_MS, LONGEST_LEASE_MS, type OwnedFile } from './owner/owned-file.js'
export { nonce, type Owner, parseOwner, self } from './owner/owner.js'
export { watchOwner } from './owner/socket.js'
export { holderState, isOver, type OwnerState, ownClock, stateOf } from './owner/state.js'
export { absolute, inside, type PathLike, paths, sidecar } from './paths.js'
export { patiently } from './patiently.js'
export { platform, usePlatform } from './platform/index.js'
export { kernelLocks } from './platform/kernel-locks.js'
export { diskType, optionHidingLocks } from './platform/mounts.js'
export type { Platform } from './platform/platform.js'
export { euid, isGranted, probe, variable } from './probe.js'
export { shared } from './registry.js'
export { Entry } from './side/entry.js'
export { evict, SHARED_DIRECTORY_ADVICE } from './side/evict.js'
export { SideDirectory } from './side/side-directory.js'
export {
  type Awaitable,
  drive,
  isPromise,
  promiseRefused,
  quietly,
  retryOnce,
  runAsync,
  runSync,
  type Steps,
  settle,
  tolerate,
} from './steps.js'
export { giveToSudoUser, sudoOwner } from './sudo.js'
export { clock, LONGEST_TIMER_MS, sleep, timers, wallClock, yieldToEventLoop } from './time.js'
export { Turns } from './turns.js'
