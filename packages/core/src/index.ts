// What the layers above may use. Nothing here knows about locks or commits.

export { EntryDirectory } from './entries/directory.js'
export { type Entry, newEntry, parseEntries } from './entries/entry.js'
export { evict, REMOVED, SHARED_DIRECTORY_ADVICE, throughLink } from './entries/evict.js'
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
export {
  createFile,
  discard,
  INLINE_BYTES,
  type Io,
  ioFor,
  isSameFile,
  NOT_PERMITTED,
  readText,
} from './io.js'
export { advance, block, enter, type Line, leave, lineOf, openHolds } from './line.js'
export { isPlanted, locate, locateAll, type Place, STICKY } from './locate.js'
export {
  aBoolean,
  aCount,
  aFunction,
  aName,
  anInteger,
  aPath,
  aSignal,
  check,
  checkOptions,
  isInteger,
  isObject,
  parseObject,
  type Rule,
  refuse,
} from './options.js'
export { liveness } from './owner/liveness.js'
export { fnv1a, nonce, type Owner, parseOwner, self } from './owner/owner.js'
export {
  DEFAULT_LEASE_MS,
  type DiskClock,
  isOver,
  LONGEST_LEASE_MS,
  type OwnedFile,
  type OwnerState,
  stateByLease,
  stateByPid,
  stateOf,
} from './owner/state.js'
export { absolute, inside, type PathLike, paths, sidecar } from './paths.js'
export { patiently } from './patiently.js'
export { platform } from './platform/index.js'
export { kernelLocks } from './platform/kernel-locks.js'
export { diskType, optionHidingLocks } from './platform/mounts.js'
export type { Platform } from './platform/platform.js'
export { euid, isGranted, probe, variable } from './probe.js'
export { shared } from './registry.js'
export {
  type Awaitable,
  awaited,
  drive,
  isPromise,
  quietly,
  runAsync,
  runSync,
  type Steps,
  settle,
  tolerate,
} from './steps.js'
export { giveToSudoUser, makeDirectories, sudoOwner } from './sudo.js'
export { clock, dueTurn, LONGEST_TIMER_MS, sleep, timers, wallClock } from './time.js'
export { context, Waiter } from './waiter.js'
