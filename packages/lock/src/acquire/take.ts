import { quietly, type Steps } from '@x/core'
import type { Address } from './address.js'
import { Contender } from './contender.js'
import { Handle } from './handle.js'
import type { Settings } from './options.js'
import { Waiter } from './waiter.js'

/**
 * Takes all of these locks or none, within one timeout. Gives the contender that ran out of time, if one
 * did. `onBlocked` is called when the call must wait, once later callers can no longer pass it.
 */
export function* tryTake(
  addresses: Address[],
  settings: Settings,
  onBlocked?: () => void,
): Steps<Handle | Contender> {
  settings.signal?.throwIfAborted()
  const waiter = new Waiter(settings)
  const handle = new Handle(settings)
  let complete = false
  try {
    for (const address of addresses) {
      const contender = new Contender(address, settings, waiter, onBlocked)
      const hold = yield* contender.take()
      if (!hold) return contender
      handle.add(hold, contender.recovered)
    }
    complete = true
    return handle
  } finally {
    if (!complete) yield* quietly(handle.letGo(settings.sync, true))
  }
}

/** As `tryTake`, but running out of time is `ELOCKTIMEOUT`. */
export function* take(addresses: Address[], settings: Settings, onBlocked?: () => void): Steps<Handle> {
  const result = yield* tryTake(addresses, settings, onBlocked)
  if (result instanceof Handle) return result
  throw yield* result.timeoutError()
}
