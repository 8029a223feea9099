import { shared } from '@x/core'
import type { Backend } from '../backend.js'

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
