import {
  addressesAt,
  badArgument,
  type Lock,
  LockError,
  type LockOptions,
  type Steps,
  settingsFrom,
  Turns,
  take,
} from '@x/lock/internal'
import type { Target } from './commit/target.js'
import type { FileLock } from './options.js'

/** A transaction's lock, whether it took it or was lent it. */
export interface Custody {
  readonly signal: AbortSignal
  /** Throws a loss that has been reported. The fence answers for any other. */
  check(): void
  /** Does nothing the second time. */
  end(): Steps<void>
}

/** Takes custody of the files. `onBlocked` is called if that means waiting. */
export type TakeCustody = (targets: Target[], onBlocked: () => void) => Steps<Custody>

/** Checks the `lock` option now, before anything is created. */
export function planCustody(lock: FileLock | undefined, sync: boolean, path: string): TakeCustody {
  if (lock && 'assertHeld' in lock) {
    if (lock.mode !== 'exclusive') throw sharedRefused(path)
    return (targets, onBlocked) => borrow(lock as Lock, targets, sync, onBlocked)
  }
  const settings = settingsFrom(lock as LockOptions | undefined, sync, path)
  if (settings.mode !== 'exclusive') throw sharedRefused(path)
  return function* (targets, onBlocked) {
    const addresses = yield* addressesAt(targets, settings)
    const handle = yield* take(addresses, settings, onBlocked)
    return {
      get signal() {
        return handle.signal
      },
      check: () => {
        if (handle.loss) throw handle.loss
      },
      end: () => handle.letGo(sync),
    }
  }
}

function sharedRefused(path: string): TypeError {
  return badArgument('Option "lock" must be exclusive, for a write; got a shared one', path)
}

const borrowers = new Turns<string>()
const borrowed = new Set<string>()

/** Calls that are lent one lock do not exclude each other by it, so they take turns at each file. */
function* borrow(lock: Lock, targets: Target[], sync: boolean, onBlocked: () => void): Steps<Custody> {
  const files = targets.map((target) => target.path)
  const busy = files.find((file) => borrowed.has(file))
  if (busy && sync) {
    const message = `This thread is in a transaction on ${busy}, so a sync one would never start. Finish that first.`
    throw new LockError('EDEADLK', busy, message)
  }
  if (busy) onBlocked()
  const passes: (() => void)[] = []
  if (!sync) for (const file of files) passes.push(yield* borrowers.take(file))
  for (const file of files) borrowed.add(file)
  const giveBack = (): void => {
    for (const file of files.splice(0)) borrowed.delete(file)
    for (const pass of passes) pass()
  }
  try {
    // Looking blocks, so on a network disk an async call goes by what the heartbeat has found.
    if (sync || targets.every((target) => target.io.local)) lock.assertHeld()
  } catch (error) {
    giveBack()
    throw error
  }
  return {
    signal: lock.signal,
    check: () => lock.signal.throwIfAborted(),
    // biome-ignore lint/correctness/useYield: giving back a loan never waits
    *end() {
      giveBack()
    },
  }
}
