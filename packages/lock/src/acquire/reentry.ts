// Re-entry: a call that is made inside a reentrant hold rests on that hold. Calls that join one hold still
// exclude each other, by a second lock that only they know: their turn.
import type { AsyncLocalStorage } from 'node:async_hooks'
import { fs, Io, inside, liveness, parseObject, parseOwner, shared, variable } from '@x/core'
import type { Backend, LockMode } from '../backend.js'
import { lockfile } from '../backends/lockfile/backend.js'
import type { Address } from './address.js'
import type { Handle } from './handle.js'
import type { Hold } from './hold.js'
import { Line, linesOf } from './line.js'
import type { Settings } from './options.js'

/** The callback of one `withLock`, and all that it starts. Other copies of this package read it too. */
interface Scope {
  handle: Handle
  settings: Settings
  turns: Backend
  outer: Scope | undefined
}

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

let scopes: { storage?: AsyncLocalStorage<Scope>; running: number } | undefined
let inherited: InheritedHold[] | undefined

function context(): NonNullable<typeof scopes> {
  scopes ??= shared('lock scopes', () => ({ running: 0 }))
  return scopes
}

/** Calls `callback` so that what it starts joins the handle's locks. Call `leaveScope` once it has ended. */
export function enterScope<T>(handle: Handle, settings: Settings, callback: () => T): T {
  const state = context()
  state.running++
  const { AsyncLocalStorage } = process.getBuiltinModule('node:async_hooks')
  state.storage ??= new AsyncLocalStorage<Scope>()
  const turns: Backend = {
    name: 'reentrant',
    supports: { files: false, shared: true, sync: true },
    attempt: (request) =>
      Line.of(turns, request.key).excludes(request) ? null : { release() {}, downgrade() {} },
  }
  return state.storage.run({ handle, settings, turns, outer: state.storage.getStore() }, callback)
}

/** Following async context slows every promise of the process, so it is on only while it is needed. */
export function leaveScope(): void {
  const state = context()
  if (--state.running === 0) state.storage?.disable()
}

/** Stands for the innermost reentrant hold of this async context that has not ended, whatever it locks. */
export function currentHold(): object | undefined {
  let scope = context().storage?.getStore()
  while (scope && !scope.handle.isHeld) scope = scope.outer
  return scope
}

/** The hold that this request joins, if it is made inside one that covers it. */
export function findJoined({ key }: Address, settings: Settings): Joined | undefined {
  const { backend, sync } = settings
  for (let scope = context().storage?.getStore(); scope; scope = scope.outer) {
    const { handle, turns } = scope
    const hold = linesOf(scope.settings.backend) === linesOf(backend) && handle.holdOf(key)
    if (!hold) continue
    if (!covers(handle.mode, scope.settings.permits, settings)) return undefined
    return { hold, token: handle.token, turn: { key }, turns }
  }
  for (const held of inheritedHolds()) {
    const { directory, token } = held
    const index = held.backend === backend.name ? held.keys.indexOf(key) : -1
    const owner = index < 0 ? undefined : parseOwner(held.owner)
    const isOpen = (): boolean =>
      !!owner && liveness(owner, true) !== 'dead' && fs.existsSync(inside(directory, OPEN))
    if (!isOpen()) continue
    if (!covers(held.mode, held.permits, settings)) return undefined
    const turn = {
      key: turnPath(directory, index),
      io: new Io(sync, true),
      hasDirectory: true,
      standsFor: key,
    }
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
  if (inherited) return inherited
  inherited = []
  try {
    const { 'x-lock': version, holds } = parseObject(variable(HOLDS_VARIABLE) ?? '{}') ?? {}
    if (version === 1) inherited = (holds as InheritedHold[]).filter(({ keys }) => Array.isArray(keys))
  } catch {
    // The variable is not ours. The caller then waits like any other.
  }
  return inherited
}
