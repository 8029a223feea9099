// A lock's line has this thread's holds of it, and its async waiters in call order. Only the first of those
// deals with other processes, so any number of them cost one ticket and one watcher.
import { type Line, lineOf, shared, type Waiter } from '@x/core'
import type { Backend, LockMode } from '../backend.js'
import type { LockError } from '../errors.js'

/** Whatever rests on a hold. */
export interface User {
  onLost?(loss: LockError): void
  /** Ends its work now, blocking, unless a callback is running: a sync call of this thread needs the lock. */
  finish?: (() => void) | undefined
  /** The call whose callback runs under the hold, and must end before the hold can. */
  scope?: Waiter | undefined
  /** For a hold without a callback: how many calls the thread had made when it began. */
  openSince?: number | undefined
}

/** One grant, as other calls and other copies of this package see it. */
export interface Held {
  readonly mode: LockMode
  readonly users: Set<User>
  readonly permits?: number | undefined
  readonly loss?: LockError | undefined
  /** The name of the ticket that it keeps. */
  readonly ticket?: string | undefined
}

/** Lets calls that rest on one hold take turns. They are all in this thread, so their line is the whole lock. */
export const TURNS: Backend = {
  name: 'turns',
  supports: { files: false, shared: true, sync: true },
  attempt: (request) =>
    excludes(lineFor(TURNS, request.key), request) ? null : { release() {}, downgrade() {} },
}

const servers = shared('backends', { count: 0, numbers: new WeakMap<Backend, number>() })

/** Backends with files are told apart by name; any other might reach a different server each time. */
export function lineFor(backend: Backend, key: string): Line<Held> {
  if (backend.supports.files || backend === TURNS) return lineOf(`${backend.name}\0${key}`)
  if (!servers.numbers.has(backend)) servers.numbers.set(backend, ++servers.count)
  return lineOf(`${servers.numbers.get(backend)}\0${key}`)
}

/** Whether this thread alone keeps the request out. */
export function excludes(line: Line<Held>, { mode, permits }: Pick<Held, 'mode' | 'permits'>): boolean {
  let taken = 0
  for (const hold of line.holds) {
    if (hold.loss) continue
    if (mode === 'exclusive' || hold.mode === 'exclusive') return true
    if (permits && hold.permits === permits && ++taken >= permits) return true
  }
  return false
}
