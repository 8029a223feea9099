import { badArgument, clock, type Steps, settle, shared } from '@x/core'
import { type Backend, type Holder, inspect, type Lock, LockError, type LockOptions } from '@x/lock'
import {
  addressesAt,
  currentHold,
  type Handle,
  type Relay,
  type Settings,
  settingsFrom,
  take,
  timeoutError,
} from '@x/lock/internal'
import type { Target } from '../commit/target.js'
import type { CommitSettings } from '../options.js'
import { anySignal } from './signals.js'

/** Calls that are lent one lock do not exclude each other by it, so each takes this one for its files. */
function inThisThread(): Backend {
  return shared('borrowed files', (): Backend => {
    const borrowed = new Set<string>()
    return {
      name: 'this thread',
      supports: { files: false, shared: false, sync: true },
      attempt: ({ key }) =>
        borrowed.has(key) ? null : borrowed.add(key) && { release: () => void borrowed.delete(key) },
    }
  })
}

/** Checks the `lock` option now, before anything is created. */
export function planLock(lock: CommitSettings['lock'], sync: boolean, path: string): LockPlan | undefined {
  if (!lock) return undefined
  const lent = lock !== true && 'assertHeld' in lock ? (lock as Lock) : undefined
  const options = lent ? { backend: inThisThread() } : lock === true ? undefined : (lock as LockOptions)
  const settings = settingsFrom(options, sync, path)
  if ((lent ?? settings).mode !== 'exclusive') {
    throw badArgument('Option "lock" must be exclusive, for a write; got a shared one', path)
  }
  return new LockPlan(settings, lent)
}

interface Wanted {
  deadline: number
  signal: AbortSignal | undefined
  relay: Relay | undefined
}

/** How one call gets its lock: by taking it, or from its caller. */
export class LockPlan {
  /** The call's `onWait`, until that has been called. */
  onWait: LockOptions['onWait']
  /** The reentrant hold inside which the call was made. */
  readonly scope = currentHold()

  constructor(
    readonly settings: Settings,
    readonly lent: Lock | undefined,
  ) {
    this.onWait = settings.onWait
  }

  /** The caller may hold the lock already, so the call must not stand behind those who wait for it. */
  get isInside(): boolean {
    return this.lent !== undefined || this.scope !== undefined
  }

  isSameAs(other: LockPlan): boolean {
    const [a, b] = [this.settings, other.settings]
    const isSameLock = a.backend === b.backend && a.lockPath === b.lockPath && a.name === b.name
    return isSameLock && this.lent === other.lent && this.scope === other.scope
  }

  /** Gives `onWait` once. */
  takeOnWait(): LockOptions['onWait'] {
    const { onWait } = this
    this.onWait = undefined
    return onWait
  }

  /** `onBlocked` is called if it means waiting, and told whether this thread holds the lock. */
  *take(
    targets: Target[],
    { deadline, signal, relay }: Wanted,
    onBlocked: (isOwn: boolean) => void,
  ): Steps<Hold> {
    const { lent } = this
    const onWait = this.onWait && ((holders: Holder[]) => this.takeOnWait()?.(holders))
    const waiting = anySignal([signal, this.settings.signal])
    const timeout = Math.max(Math.ceil(deadline - clock()), 0)
    const settings = { ...this.settings, timeout, onWait, signal: waiting.signal, relay }
    const addresses = lent
      ? targets.map(({ path }) => ({ key: path })).sort((a, b) => (a.key < b.key ? -1 : 1))
      : yield* addressesAt(targets, settings)
    let hold: Hold | undefined
    try {
      hold = new Hold(yield* take(addresses, settings, onBlocked), settings.sync, lent)
      // Looking blocks, so on a network disk an async call goes by what the heartbeat has found.
      if (lent && (settings.sync || targets.every(({ io }) => io.local))) yield* settle(lent.assertHeld())
      return hold
    } catch (error) {
      if (hold) yield* hold.release()
      // The lock knows only what was left of the timeout.
      if (error instanceof LockError && error.code === 'ELOCKTIMEOUT') {
        error.message = error.message.replace(`after ${timeout} ms`, `after ${this.settings.timeout} ms`)
      }
      throw error
    } finally {
      waiting.unlink()
    }
  }

  /** For a call that waits in the queue, and has not asked for the lock. */
  async holders(path: string): Promise<Holder[]> {
    const { backend, lockPath, name } = this.settings
    const status = await inspect(path, { backend, lockPath, name }).catch(() => undefined)
    return status?.holders ?? []
  }

  *timeoutError(
    places: Pick<Target, 'path' | 'io' | 'hasDirectory'>[],
    holders: Promise<Holder[]>,
  ): Steps<LockError> {
    const { path } = places[0] as Target
    const key = this.lent ? path : (yield* addressesAt(places, this.settings))[0]?.key
    return timeoutError(key as string, this.settings.timeout, yield* settle(holders))
  }
}

/** A batch's lock, whether it took it or was lent it. */
export class Hold {
  constructor(
    private readonly handle: Handle,
    private readonly sync: boolean,
    private readonly lent?: Lock,
  ) {}

  get signal(): AbortSignal {
    return (this.lent ?? this.handle).signal
  }

  /** Once released: another caller is known to be waiting. */
  get isFollowed(): boolean {
    return this.handle.isFollowed
  }

  /** Throws a loss that has been reported. The fence answers for any other. */
  check(): void {
    if (this.lent?.signal.aborted) throw this.lent.signal.reason
    if (this.handle.loss) throw this.handle.loss
  }

  /** Does nothing the second time. */
  release(): Steps<void> {
    return this.handle.letGo(this.sync)
  }
}
