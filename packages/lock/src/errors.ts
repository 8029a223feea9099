import { AtomicError } from '@x/core'
import type { Holder } from './backend.js'

export type LockErrorCode =
  'ELOCKTIMEOUT' | 'ELOCKLOST' | 'ELOCKBACKEND' | 'ELOCKFOREIGN' | 'ELOCKPERMITS' | 'EDEADLK'

export class LockError extends AtomicError<LockErrorCode> {
  protected static override readonly kind = 'LockError'
  override readonly name = 'LockError'
  /** Who was in the way, as far as the backend can tell. */
  readonly holders: Holder[]

  constructor(
    code: LockErrorCode,
    /** The lock's path, or its name on a backend without files. */
    path: string,
    message: string,
    options: { holders?: Holder[]; cause?: unknown } = {},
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
  const message = `${path} is ${what}. Use the same backend in every process; to switch, stop them all and remove it.`
  return new LockError('ELOCKBACKEND', path, message)
}

/** `isOurs` says that the waiter's own process is among the holders. */
export function timeoutError(path: string, timeout: number, holders: Holder[], isOurs: boolean): LockError {
  const state = holders.length > 0 ? `is held by ${holders.map(describeHolder).join(' and ')}` : 'is busy'
  const advice = isOurs
    ? 'This very process holds it, and locks are not reentrant: a callback must not wait for its own lock or file.'
    : 'Try again later, or allow a longer timeout.'
  return new LockError(
    'ELOCKTIMEOUT',
    path,
    `The lock ${path} ${state}; gave up after ${timeout} ms. ${advice}`,
    { holders },
  )
}

/** One line of text. Other processes wrote the host and the label, so control characters are replaced. */
export function describeHolder({ pid, host, mode, since, label }: Holder): string {
  const who = `${pid === undefined ? 'an unknown process' : `pid ${pid}`}${host ? ` on ${host}` : ''}`
  const details = [label && `"${label}"`, mode, since && `since ${since.toISOString()}`]
  return `${who} (${details.filter(Boolean).join(', ')})`.replace(/\p{Cc}/gu, '\uFFFD')
}
