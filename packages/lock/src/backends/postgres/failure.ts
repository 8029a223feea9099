import { codeOf } from '@x/core'
import { LockError } from '../../errors.js'
import type { Source } from './source.js'

/** A copy of an error that is safe to print. pg's own can carry the client, and with it the password. */
export function scrubbed(error: unknown, source: Source): Error {
  const code = codeOf(error)
  // A failure to reach any of a name's addresses has no message.
  let message = (error as Error | undefined)?.message || code || 'unknown error'
  for (const secret of source.secrets()) {
    if (typeof secret === 'string' && secret !== '') message = message.replaceAll(secret, '***')
  }
  return Object.assign(new Error(message), { code })
}

export function failure(error: unknown, key: string, source: Source): LockError {
  if (error instanceof LockError) return error
  const cause = scrubbed(error, source)
  const message = `PostgreSQL could not be asked for the lock ${key}: ${cause.message}. Check the server, the connection settings and the number of free connections.`
  return new LockError('ELOCKBACKEND', key, message, { cause })
}

export function poolerError(key: string): LockError {
  const message = `The lock ${key} cannot be held through a pooler in transaction mode, where clients share sessions. Connect to PostgreSQL directly, or through a pooler in session mode.`
  return new LockError('ELOCKBACKEND', key, message)
}

export function standbyError(key: string): LockError {
  const message = `The lock ${key} cannot be held on a standby server, whose locks the primary does not see. Connect to the primary.`
  return new LockError('ELOCKBACKEND', key, message)
}
