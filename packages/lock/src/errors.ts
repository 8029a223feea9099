import { AtomicError, platform, self } from '@x/core'
import type { Backend, Holder, LockMode } from './backend.js'

export type LockErrorCode =
  'ELOCKTIMEOUT' | 'ELOCKLOST' | 'ELOCKBACKEND' | 'ELOCKFOREIGN' | 'ELOCKPERMITS' | 'EDEADLK'

export class LockError extends AtomicError<LockErrorCode> {
  protected static override get kind(): string {
    return 'LockError'
  }
  override readonly name = 'LockError'
  /** Who was in the way, as far as the backend can tell. */
  readonly holders: Holder[]

  constructor(
    code: LockErrorCode,
    /** The lock's path, or its name on a backend without files. */
    path: string,
    message: string,
    options: { holders?: Holder[] | undefined; cause?: unknown } = {},
  ) {
    super(code, path, message, options)
    this.holders = options.holders ?? []
  }
}

export function foreignError(path: string, what: string): LockError {
  const message = `${path} is ${what}, so it was left alone. Move it, or put the lock elsewhere with "lockPath".`
  return new LockError('ELOCKFOREIGN', path, message)
}

export function otherBackendError(path: string, what: string): LockError {
  const message = `${path} is ${what}. Use the same backend in every process; if none still uses it, clear it with "x-lock break --force".`
  return new LockError('ELOCKBACKEND', path, message)
}

export function unsupported(
  { name }: Backend,
  path: string,
  feature: string,
  instead = 'lockfile()',
): LockError {
  return new LockError(
    'ELOCKBACKEND',
    path,
    `The ${name} backend does not support ${feature}. Use ${instead}.`,
  )
}

export function deadlockError(path: string): LockError {
  const message = `This thread holds ${path}, so a sync wait for it would never end. Release it first, or hold it in withLock with "reentrant: true".`
  return new LockError('EDEADLK', path, message)
}

/** `mode` is what was asked for, and `own` how this thread holds the lock, if it does. */
export function timeoutError(
  path: string,
  timeout: number,
  holders: Holder[],
  { mode = 'exclusive', own }: { mode?: LockMode; own?: LockMode | undefined } = {},
): LockError {
  const state = holders.length > 0 ? `is held by ${describeHolders(holders)}` : 'is busy'
  const among = (pids: number[]): LockMode | undefined =>
    holders.find(({ pid = 0, host }) => pids.includes(pid) && (host ?? self().hostName) === self().hostName)
      ?.mode
  const ours = own ?? among([process.pid])
  const held = ours ?? among(platform().ancestors())
  const remedy =
    held === 'shared' && mode === 'exclusive'
      ? 'An exclusive request never joins a shared hold, even a reentrant one.'
      : `To let what runs inside a hold join it, take it with ${ours ? 'withLock and "reentrant: true"' : '"x-lock run --reentrant"'}.`
  const advice = held
    ? `${ours ? 'This very process' : 'An ancestor of this process'} holds it. ${remedy}`
    : 'Try again later, or allow a longer timeout.'
  const message = `The lock ${path} ${state}; gave up after ${timeout} ms. ${advice}`
  return new LockError('ELOCKTIMEOUT', path, message, { holders })
}

export function describeHolders(holders: Holder[]): string {
  return holders.map(describeHolder).join(' and ')
}

/** One line of text. Other processes wrote the host and the label, so control characters are replaced. */
export function describeHolder({ pid, host, mode, since, label }: Holder): string {
  const who = `${pid === undefined ? 'an unknown process' : `pid ${pid}`}${host ? ` on ${host}` : ''}`
  const details = [label && `"${label}"`, mode, since && `since ${since.toISOString()}`]
  return `${who} (${details.filter(Boolean).join(', ')})`.replace(/\p{Cc}/gu, '\uFFFD')
}
