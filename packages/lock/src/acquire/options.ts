import {
  aBoolean,
  aFunction,
  aName,
  aPath,
  aSignal,
  badArgument,
  checkOptions,
  isInteger,
  isObject,
  type PathLike,
  type Rule,
} from '@x/core'
import type { Backend, Holder, LockMode } from '../backend.js'
import { lockfile } from '../backends/lockfile/backend.js'
import { unsupported } from '../errors.js'
import { LONGEST_LABEL } from '../side/record.js'

/** The options that say which lock is meant. */
export interface InspectOptions {
  /** `lockfile()` by default. Every process must choose the same one. */
  backend?: Backend | undefined
  /** The lock's path, in place of `<real target>.lock`. For backends with files. */
  lockPath?: PathLike | undefined
  /** The lock's name, in place of the target. Backends with files ignore it. */
  name?: string | undefined
}

export interface LockOptions extends InspectOptions {
  /** 'exclusive' by default, and 'shared' with `permits`. */
  mode?: LockMode | undefined
  /** Shares the lock among at most this many holders. Every caller must give the same number. */
  permits?: number | undefined
  /** How long to wait, in ms: 30,000 by default, `Infinity` for ever, 0 for one attempt. */
  timeout?: number | undefined
  /** Ends the wait, with the signal's reason. It has no effect on a lock that is held. */
  signal?: AbortSignal | undefined
  /** Shown to those who find this holder in their way. Any user of the machine can read it. */
  label?: string | undefined
  /** Called once, when the caller has taken its place in the queue. */
  onWait?: ((holders: Holder[]) => void) | undefined
  /** Gives `lock.token`, which is greater with each exclusive grant that asks for one. */
  token?: boolean | undefined
  /** For `withLock`: calls that its callback makes join this hold, and do not wait for its end. */
  reentrant?: boolean | undefined
}

/** Checked options, with their defaults. */
export interface Settings extends LockOptions {
  backend: Backend
  mode: LockMode
  timeout: number
  sync: boolean
  party?: number | undefined
}

export function isBackend(value: unknown): value is Backend {
  if (!isObject(value)) return false
  return typeof value.name === 'string' && isObject(value.supports) && typeof value.attempt === 'function'
}

export const aLabel: Rule = [
  `a string of at most ${LONGEST_LABEL} characters`,
  (value) => typeof value === 'string' && value.length <= LONGEST_LABEL,
]

const RULES: Record<keyof LockOptions, Rule> = {
  mode: ['"exclusive" or "shared"', (value) => value === 'exclusive' || value === 'shared'],
  permits: ['an integer from 1 to 1000000', (value) => isInteger(value, 1, 1_000_000)],
  timeout: [
    'a number of milliseconds, 0 or more, or Infinity',
    (value) => typeof value === 'number' && value >= 0,
  ],
  signal: aSignal,
  backend: ['a backend, such as lockfile() or flock()', isBackend],
  label: aLabel,
  lockPath: aPath,
  name: aName,
  onWait: aFunction,
  token: aBoolean,
  reentrant: aBoolean,
}

const DEFAULT_TIMEOUT_MS = 30_000
let defaultBackend: Backend | undefined

/** Refuses bad options, and what the backend cannot do. `path` is for the errors. */
export function settingsFrom(options: LockOptions | undefined, sync: boolean, path: string): Settings {
  if (options !== undefined) checkOptions(options, RULES, path)
  defaultBackend ??= lockfile()
  const { backend = defaultBackend, timeout = DEFAULT_TIMEOUT_MS, permits, lockPath, token } = options ?? {}
  const { mode = permits ? 'shared' : 'exclusive', name, signal, label, onWait, reentrant } = options ?? {}
  if (permits && mode === 'exclusive') {
    throw badArgument(
      'Option "permits" shares the lock, so "mode" must be "shared" or left out; got "exclusive"',
      path,
    )
  }
  if (token && mode === 'shared')
    throw badArgument('Option "token" needs an exclusive lock; got a shared one', path)

  const { supports } = backend
  const { files, shared } = supports
  if (token && !files && !supports.token) throw unsupported(backend, path, '"token"')
  if (sync && !supports.sync) throw unsupported(backend, path, 'sync calls', 'the async form')
  if (permits && !(files && shared) && !supports.permits) throw unsupported(backend, path, '"permits"')
  if (mode === 'shared' && !shared) throw unsupported(backend, path, 'shared mode')
  if (lockPath && !files) throw unsupported(backend, path, '"lockPath"', '"name"')
  return { backend, mode, permits, timeout, signal, label, lockPath, name, onWait, token, reentrant, sync }
}
