// What the backends for servers share. Their options and their clients' errors can hold a password.
import { badArgument, checkOptions, codeOf, isObject, type Rule, shared } from '@x/core'
import type { Backend } from '../backend.js'
import { LockError } from '../errors.js'

/**
 * Gives one backend for equal settings on one client or pool, also to another copy of this package. So
 * calling a factory for each lock still shares connections, and a thread knows the locks that it holds.
 */
export function reuse(source: object | undefined, settings: unknown[], make: () => Backend): Backend {
  const all = shared('server backends', new WeakMap<object, Map<string, Backend>>())
  const known = all.get(source ?? all) ?? new Map<string, Backend>()
  all.set(source ?? all, known)
  const id = JSON.stringify(settings)
  const backend = known.get(id) ?? make()
  known.set(id, backend)
  return backend
}

/** As `checkOptions`, but no error quotes a string. `example` shows where a bare URL belongs. */
export function checkUnquoted(options: unknown, rules: Record<string, Rule>, example: string): void {
  if (typeof options === 'string')
    throw badArgument(`options must be an object, such as ${example}; got a string`)
  for (const [name, [expected, accepts]] of Object.entries(rules)) {
    const value = isObject(options) && options[name]
    if (typeof value === 'string' && !accepts(value))
      throw badArgument(`Option "${name}" must be ${expected}; got a string`)
  }
  checkOptions(options, rules)
}

/** A copy of a client's error that is safe to print. The original can carry the client, or the failed command. */
export function scrubbed(error: unknown, secrets: Iterable<unknown> = []): Error {
  const code = codeOf(error)
  // A failure to reach any of a name's addresses has no message.
  let message = (error as Error | undefined)?.message || code || 'unknown error'
  for (const secret of secrets) {
    if (typeof secret === 'string' && secret !== '') message = message.replaceAll(secret, '***')
  }
  return Object.assign(new Error(message), { code })
}

export function unanswered(server: string, key: string, cause: Error, advice: string): LockError {
  const message = `${server} could not be asked for the lock ${key}: ${cause.message}. ${advice}`
  return new LockError('ELOCKBACKEND', key, message, { cause })
}
