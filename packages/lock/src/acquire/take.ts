import { badArgument, codeOf, quietly, type Steps } from '@x/core'
import { Acquisition } from './acquisition.js'
import type { Address } from './address.js'
import { Handle } from './handle.js'
import type { Settings } from './options.js'
import { findJoined, type Joined } from './reentry.js'
import { type OnBlocked, Waiter } from './waiter.js'

/** Takes all of these locks or none, within one timeout. Gives the acquisition that ran out of time, if one did. */
export function* tryTake(
  addresses: Address[],
  settings: Settings,
  onBlocked?: OnBlocked,
): Steps<Handle | Acquisition> {
  const { signal, token, sync } = settings
  signal?.throwIfAborted()
  if (token && addresses.length > 1)
    throw badArgument('Option "token" needs one lock; got several', addresses[0]?.key)
  const waiter = new Waiter(settings, onBlocked)
  const handle = new Handle(settings)
  let isComplete = false
  try {
    for (const address of addresses) {
      let outcome: Outcome = 'ended'
      while (outcome === 'ended') {
        const joined = findJoined(address, settings)
        outcome = yield* joined
          ? join(handle, joined, settings, waiter)
          : takeOne(handle, address, settings, waiter)
      }
      if (outcome !== 'taken') return outcome
    }
    isComplete = true
    return handle
  } finally {
    if (!isComplete) yield* quietly(handle.end({ sync, unused: true }))
  }
}

/** As `tryTake`, but running out of time is `ELOCKTIMEOUT`. */
export function* take(addresses: Address[], settings: Settings, onBlocked?: OnBlocked): Steps<Handle> {
  const result = yield* tryTake(addresses, settings, onBlocked)
  if (result instanceof Handle) return result
  throw yield* result.timeoutError()
}

/** 'ended' says that the hold which was to be joined is over. */
type Outcome = 'taken' | 'ended' | Acquisition

function* takeOne(handle: Handle, address: Address, settings: Settings, waiter: Waiter): Steps<Outcome> {
  const acquisition = new Acquisition(address, settings, waiter)
  const hold = yield* acquisition.take()
  if (!hold) return acquisition
  handle.add(hold)
  handle.isReentrant ||= hold.isDraining
  if (settings.token) handle.token = hold.token ?? (yield* hold.drawToken())
  return 'taken'
}

function* join(handle: Handle, joined: Joined, settings: Settings, waiter: Waiter): Steps<Outcome> {
  const { hold, token, turn, turns, isOpen } = joined
  if (hold?.loss) throw hold.loss
  if (settings.token && token === undefined) {
    throw badArgument(
      'Option "token" must also be given to the hold that this call joins',
      turn.standsFor ?? turn.key,
    )
  }
  if (hold) handle.add(hold)
  // One permit lets one joined call run at a time.
  const mode = settings.permits ? 'exclusive' : settings.mode
  const acquisition = new Acquisition(turn, { ...settings, backend: turns, mode, permits: undefined }, waiter)
  try {
    const ownTurn = yield* acquisition.take()
    if (!ownTurn) return acquisition
    if (isOpen?.() === false) {
      yield* ownTurn.leave(handle, { sync: settings.sync })
      return 'ended'
    }
    handle.add(ownTurn)
  } catch (error) {
    if (codeOf(error) === 'ENOENT' && isOpen?.() === false) return 'ended'
    throw error
  }
  handle.isReentrant = true
  handle.token = token
  return 'taken'
}
