// Re-entry: a call that is made inside a reentrant hold rests on that hold. Calls that join one hold still
// exclude each other, by a second lock that only they know: their turn.
import { fs, inside, ioFor, liveness, parseObject, parseOwner, variable, type Waiter } from '@x/core'
import type { Backend, LockMode } from '../backend.js'
import { lockfile } from '../backends/lockfile/backend.js'
import type { Address } from './address.js'
import type { Handle } from './handle.js'
import type { Hold } from './hold.js'
import { lineFor, TURNS } from './lines.js'
import type { Settings } from './options.js'

/** The call of a `withLock`, while its callback runs. */
export type Scope = Waiter & { handle?: Handle }

/** What `x-lock run --reentrant` tells its command, in a list under `holds`, the innermost first. */
export interface InheritedHold {
  backend: string
  keys: string[]
  mode: LockMode
  permits?: number | undefined
  token?: string | undefined
  owner: string
  /** It has the turns' locks, and the file `OPEN` for as long as the hold can be joined. */
  directory: string
}

export const HOLDS_VARIABLE = 'X_LOCK_HOLDS'
export const OPEN = 'open'

/** A hold that a request joins. */
export interface Joined {
  /** Left out if another process has it. */
  hold?: Hold
  token: bigint | undefined
  turn: Address
  turns: Backend
  /** Another process can end its hold while we wait for our turn, but not once we have that. */
  isOpen?: () => boolean
}

/** The hold that this request joins, if it is made inside one that covers it. */
export function findJoined({ key }: Address, settings: Settings, waiter: Waiter): Joined | undefined {
  const { backend, sync } = settings
  for (let scope: Scope | undefined = waiter.outer; scope; scope = scope.outer) {
    const { handle } = scope
    const hold = handle?.isReentrant && handle.holdOf(key)
    if (!hold || lineFor(handle.settings.backend, key).key !== lineFor(backend, key).key) continue
    if (!covers(handle.mode, handle.settings.permits, settings)) return undefined
    return {
      hold,
      token: handle.token,
      turn: { key: `${scope.number} ${key}`, standsFor: key },
      turns: TURNS,
    }
  }
  for (const held of variable(HOLDS_VARIABLE) ? inheritedHolds() : []) {
    const { directory, token } = held
    const index = held.backend === backend.name ? held.keys.indexOf(key) : -1
    const owner = index < 0 ? undefined : parseOwner(held.owner)
    const isOpen = (): boolean =>
      !!owner && liveness(owner, true) !== 'dead' && fs.existsSync(inside(directory, OPEN))
    if (!isOpen()) continue
    if (!covers(held.mode, held.permits, settings)) return undefined
    const turn = { key: turnPath(directory, index), io: ioFor(sync, true), standsFor: key }
    return { token: token ? BigInt(token) : undefined, turn, turns: lockfile(), isOpen }
  }
  return undefined
}

export function turnPath(directory: string, index: number): string {
  return inside(directory, `${index}.lock`)
}

/** An exclusive request never joins a shared hold, nor a permit one that was not counted as it asks. */
function covers(mode: LockMode, permits: number | undefined, request: Settings): boolean {
  return (
    mode === 'exclusive' || (request.mode === 'shared' && (!request.permits || request.permits === permits))
  )
}

export function inheritedHolds(): InheritedHold[] {
  // A value that is not ours is no hold. The caller then waits like any other.
  const { 'x-lock': version, holds } = parseObject(variable(HOLDS_VARIABLE) ?? '') ?? {}
  return version === 1 && Array.isArray(holds) ? holds.filter((held) => Array.isArray(held?.keys)) : []
}
