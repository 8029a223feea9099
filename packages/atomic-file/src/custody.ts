import { badArgument, type Steps } from '@x/core'
import type { Backend, Lock, LockOptions } from '@x/lock'
import { addressesAt, type Handle, type Settings, settingsFrom, take } from '@x/lock/internal'
import type { Target } from './commit/target.js'
import type { FileLock } from './options.js'

/** A transaction's lock, whether it took it or was lent it. */
export class Custody {
  constructor(
    private readonly handle: Handle,
    private readonly sync: boolean,
    private readonly lent?: Lock,
  ) {}

  get signal(): AbortSignal {
    return (this.lent ?? this.handle).signal
  }

  /** Once ended: another caller is known to be waiting. */
  get isFollowed(): boolean {
    return this.handle.isFollowed
  }

  /** Throws a loss that has been reported. The fence answers for any other. */
  check(): void {
    this.lent?.signal.throwIfAborted()
    if (this.handle.loss) throw this.handle.loss
  }

  /** Does nothing the second time. */
  end(): Steps<void> {
    return this.handle.letGo(this.sync)
  }
}

export interface Plan {
  settings: Settings
  lent: Lock | undefined
}

const borrowed = new Set<string>()

/** Calls that are lent one lock do not exclude each other by it, so each takes this one for its files. */
const inThisThread: Backend = {
  name: 'this thread',
  supports: { files: false, shared: false, sync: true },
  attempt: ({ key }) =>
    borrowed.has(key) ? null : borrowed.add(key) && { release: () => void borrowed.delete(key) },
}

/** Checks the `lock` option now, before anything is created. */
export function planCustody(lock: FileLock | undefined, sync: boolean, path: string): Plan {
  const lent = lock && 'assertHeld' in lock ? (lock as Lock) : undefined
  const settings = settingsFrom(lent ? { backend: inThisThread } : (lock as LockOptions), sync, path)
  if ((lent ?? settings).mode !== 'exclusive') {
    throw badArgument('Option "lock" must be exclusive, for a write; got a shared one', path)
  }
  return { settings, lent }
}

/** `onBlocked` is called if it means waiting. */
export function* takeCustody(
  { settings, lent }: Plan,
  targets: Target[],
  onBlocked: () => void,
): Steps<Custody> {
  const { sync } = settings
  const addresses = lent ? targets.map(({ path }) => ({ key: path })) : yield* addressesAt(targets, settings)
  const handle = yield* take(addresses, settings, onBlocked)
  try {
    // Looking blocks, so on a network disk an async call goes by what the heartbeat has found.
    if (sync || targets.every(({ io }) => io.local)) lent?.assertHeld()
  } catch (error) {
    yield* handle.letGo(sync)
    throw error
  }
  return new Custody(handle, sync, lent)
}
