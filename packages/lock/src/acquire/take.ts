import { badArgument, codeOf, quietly, type Steps, settle, type Waiter } from '@x/core'
import { unsupported } from '../errors.js'
import { takeHold } from './acquisition.js'
import type { Address } from './address.js'
import { Handle } from './handle.js'
import type { Hold } from './hold.js'
import type { Settings } from './options.js'
import { findJoined, type Joined } from './reentry.js'
import { timedOut } from './status.js'
import { drawToken } from './token.js'

/**
 * Takes all of these locks or none, by the waiter's deadline. Otherwise it is `ELOCKTIMEOUT`, or `null` for a try.
 * The default `takeOne` serves only exclusive requests.
 */
export function* take<IsTry extends boolean = false>(
  addresses: Address[],
  settings: Settings,
  waiter: Waiter,
  takeOne = takeHold,
  isTry?: IsTry,
): Steps<IsTry extends false ? Handle : Handle | null> {
  if (settings.token && addresses.length > 1)
    throw badArgument('Option "token" needs one lock; got several', addresses[0]?.key)
  const handle = new Handle(settings)
  handle.scope = waiter
  let isComplete = false
  let late: [Address, Settings] | undefined
  try {
    for (let index = 0; index < addresses.length && !late; index++) {
      waiter.left()
      const address = addresses[index] as Address
      const joined = findJoined(address, settings, waiter)
      const wanted: [Address, Settings] = joined ? turnIn(joined, handle, settings) : [address, settings]
      let hold: Hold | undefined
      try {
        hold = yield* takeOne(...wanted, waiter)
      } catch (error) {
        if (codeOf(error) !== 'ENOENT' || joined?.isOpen?.() !== false) throw error
      }
      if (joined?.isOpen?.() === false) {
        // The hold that was to be joined is over, so the lock itself is asked for.
        if (hold) yield* hold.leave(handle, settings.sync)
        index--
      } else if (hold) {
        handle.add(hold)
        handle.isReentrant ||= joined !== undefined || hold.drain?.isActive === true
        if (joined || settings.token) handle.token = joined ? joined.token : yield* tokenOf(hold)
      } else late = wanted
    }
    isComplete = !late
  } finally {
    if (!isComplete) yield* quietly(handle.end(settings.sync, true))
  }
  if (late && !isTry) throw yield* timedOut(...late, waiter)
  return (late ? null : handle) as Handle
}

/** Rests the handle on the hold that it joins, and gives the lock by which it takes its turn there. */
function turnIn(
  { hold, token, turn, turns }: Joined,
  handle: Handle,
  settings: Settings,
): [Address, Settings] {
  if (hold?.loss) throw hold.loss
  if (settings.token && token === undefined)
    throw badArgument('Option "token" must also be given to the hold that this call joins', turn.standsFor)
  if (hold) handle.add(hold)
  // One permit lets one joined call run at a time.
  const mode = settings.permits ? 'exclusive' : settings.mode
  return [turn, { ...settings, backend: turns, mode, permits: undefined, party: undefined }]
}

function* tokenOf(hold: Hold): Steps<bigint> {
  const { key, io } = hold.address
  if (hold.grant?.token !== undefined) return hold.grant.token
  if (!io) throw unsupported(hold.settings.backend, key, '"token"')
  return yield* drawToken(io, key, function* () {
    yield* settle(hold.verify())
    if (hold.loss) throw hold.loss
  })
}
