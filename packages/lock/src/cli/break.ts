import { codeOf, DEFAULT_LEASE_MS, evict, type Io, runAsync, type Steps, settle } from '@x/core'
import type { Address } from '../acquire/address.js'
import { inspect, tryAcquire } from '../api.js'
import type { Holder } from '../backend.js'
import { LockFile } from '../backends/lockfile/lock-file.js'
import { readLockFile } from '../backends/lockfile/read.js'
import { describeHolders, otherBackendError } from '../errors.js'
import { holderState, type LockEntry } from '../side/holder-state.js'
import { formatRecord } from '../side/record.js'
import { addressOf, type Invocation, type Options } from './arguments.js'
import { removeLeftover } from './leftover.js'
import { EXIT, print, say } from './report.js'

/** 'free' if there was nothing to clear; the holders if some are alive, and then nothing has changed. */
type Outcome = 'free' | 'cleared' | Holder[]

/** `x-lock break`. */
export async function breakLock({ targets: [target], flags, options }: Invocation): Promise<number> {
  const settings = await options()
  const outcome = await (flags.force ? force : clear)(target, settings, await addressOf(target, settings))
  if (outcome === 'free') return print(`${target} is free`)
  if (outcome === 'cleared') return print(`Cleared the lock on ${target}`)
  const canForce = settings.backend.forceBreak && !flags.force
  const verdict = canForce
    ? '. If that is gone, use "x-lock break --force".'
    : ', which is alive. Stop it, and the lock is free.'
  say(`${target} is held by ${describeHolders(outcome) || 'another process'}${verdict}`)
  return EXIT.busy
}

async function clear(target: string, options: Options, { key, io }: Address): Promise<Outcome> {
  if (io && options.backend.name === 'lockfile') return runAsync(breakLockFile(io, key))
  // The other backends decide for themselves who is alive, and free the lock of anyone who is not.
  const lock = await tryAcquire(target, options)
  if (!lock) return (await inspect(target, options)).holders
  await lock.release()
  return lock.recovered ? 'cleared' : 'free'
}

/** Also clears what another backend or program left at the lock's path. */
async function force(target: string, options: Options, address: Address): Promise<Outcome> {
  const { key, io } = address
  const { backend } = options
  let cleared = await runAsync(settle(backend.forceBreak?.({ key, sync: false, local: io?.local ?? false })))
  if (io) {
    const leftover = await runAsync(removeLeftover(io, key, backend.name))
    if (Array.isArray(leftover)) return leftover
    cleared ||= leftover
  }
  if (io && backend.name !== 'lockfile') {
    const outcome = await runAsync(breakLockFile(io, key)).catch((error) => {
      if (codeOf(error) !== 'ELOCKBACKEND') throw error
    })
    if (Array.isArray(outcome)) return outcome
    cleared ||= outcome === 'cleared'
  }
  const outcome = await clear(target, options, address)
  return cleared && outcome === 'free' ? 'cleared' : outcome
}

function* breakLockFile(io: Io, path: string): Steps<Outcome> {
  // This takeover waits for no lease.
  const file = new LockFile(path, DEFAULT_LEASE_MS, (state) => state !== 'alive')
  const { side } = file
  const found = yield* readLockFile(io, path)
  if (found?.isDirectory) throw otherBackendError(path, 'a lock of proper-lockfile')
  if (found && (yield* isShownAlive(io, found))) return [found.holder]
  const entries = yield* side.list(io, 'reader', 'permit')
  for (const entry of entries) {
    if (yield* isShownAlive(io, entry)) return yield* side.holders(io, yield* side.list(io, 'reader'))
  }
  if (!found && entries.length === 0) return 'free'

  const taken = yield* file.take(io, formatRecord('lockfile', 'exclusive', DEFAULT_LEASE_MS, 'x-lock break'))
  if (!taken) return [file.found?.holder ?? { mode: 'exclusive' }]
  try {
    for (const entry of entries) yield* evict(io, entry)
    yield* side.sweepRemains(io)
  } finally {
    yield* side.withdraw(io, taken.held)
  }
  return 'cleared'
}

function* isShownAlive(io: Io, file: LockEntry): Steps<boolean> {
  const { path, owner, side, text } = file
  return (yield* holderState({ path, owner, side, text, lease: -1 }, io)) === 'alive'
}
