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
  const known = new Map<Waiter, Map<Waiter, boolean>>()

  /** Whether `earlier` cannot end before a scope does, inside which `later` was made. */
  function passes(later: Waiter, earlier: Waiter): boolean {
    const answers = known.get(later) ?? new Map<Waiter, boolean>()
    known.set(later, answers)
    // False until it is known, so that a circle of waits ends the search.
    if (!answers.has(earlier))
      answers.set(earlier, false).set(earlier, later.isNested && awaits(earlier, later))
    return answers.get(earlier) as boolean
  }

  function awaits(waiter: Waiter, later: Waiter): boolean {
    if (waiter.isCalling && isInside(later, waiter)) return true
    const { batch, files } = waiter as Partial<Call>
    for (const other of [...(waiter.inner ?? []), ...(batch ? [batch.current] : [])])
      if (passes(later, other)) return true
    for (const user of holdersAgainst(waiter))
      if (user.openSince === undefined ? user.scope && passes(later, user.scope) : isInside(later, user))
        return true
    if (files && !batch)
      for (const other of ahead(waiter as Call))
        if (passes(later, other) && !passes(waiter, other)) return true
    return false
  }

  // One that could not have its lock would only wait again, out of its order.
  if (holdersAgainst(call).length > 0) return false
  for (const earlier of ahead(call)) if (!passes(call, earlier)) return false
  return true
}
