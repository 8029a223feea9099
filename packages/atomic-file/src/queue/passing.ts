// The one rule for when a call may pass earlier ones: each of them must be waiting, at whatever remove, for the
// hold or the callback inside which the call was made. No clock has a say.
import type { Line, Waiter } from '@x/core'
import type { Held, User } from '@x/lock/internal'
import type { Call } from './call.js'

/** What the rule asks of a call's lock. */
export interface Needs {
  readonly lent: User | undefined
  /** The lines of the locks that the call would ask for. */
  linesOf(call: Call): Line<Held>[]
}

/** A callback that is running, or a hold that has none. */
type Scope = Waiter | User

const needsOf = (call: Waiter): Needs | undefined => (call as Call).lock as Needs | undefined

/** This thread's users of the locks for which a call is waiting, or would wait. */
function holdersAgainst(call: Waiter): User[] {
  const wanted = (call as Call).batch ? [] : (needsOf(call)?.linesOf(call as Call) ?? [])
  const lines = [...call.lines, ...wanted] as Line<Held>[]
  return lines.flatMap(({ holds }) => [...holds].flatMap(({ users }) => [...users]))
}

function isInside(call: Waiter, scope: Scope): boolean {
  const { lent } = needsOf(call) ?? {}
  if (lent && (scope === lent || scope === lent.scope)) return true
  const { openSince } = scope as User
  if (openSince !== undefined) return openSince < call.number
  let { outer } = call
  while (outer && outer !== scope) outer = outer.outer
  return outer !== undefined
}

/** Those that are at work on its files, and then those that stand before it. */
function* ahead(call: Call): Generator<Call> {
  for (const { working } of call.files) yield* working as Set<Call>
  for (const { waiters } of call.files) {
    for (const other of waiters) {
      if (other === call) break
      yield other as Call
    }
  }
}

export function letsPass(call: Call): boolean {
  const known = new Map<Waiter, Set<Scope>>()
  const passes = (later: Waiter, earlier: Waiter): boolean =>
    [...awaitedBy(earlier)].some((scope) => isInside(later, scope))

  /** The scopes that must end before this call can. */
  function awaitedBy(waiter: Waiter): Set<Scope> {
    const seen = known.get(waiter)
    if (seen) return seen
    const scopes = new Set<Scope>(waiter.isCalling ? [waiter] : [])
    known.set(waiter, scopes)
    const { batch, files } = waiter as Partial<Call>
    const others: Waiter[] = [...(waiter.inner ?? []), ...(batch ? [batch.current] : [])]
    for (const user of holdersAgainst(waiter)) {
      if (user.openSince !== undefined) scopes.add(user)
      else if (user.scope) others.push(user.scope)
    }
    if (files && !batch) others.push(...[...ahead(waiter as Call)].filter((other) => !passes(waiter, other)))
    for (const other of others) for (const scope of awaitedBy(other)) scopes.add(scope)
    return scopes
  }

  // One that could not have its lock would only wait again, out of its order.
  if (holdersAgainst(call).length > 0) return false
  for (const earlier of ahead(call)) if (!passes(call, earlier)) return false
  return true
}
