import { badArgument, clock, euid, platform, quietly, type Steps, settle } from '@x/core'
import type { Lock, LockOptions } from '@x/lock'
import {
  type Address,
  addressesAt,
  findJoined,
  type Handle,
  inOrder,
  lineFor,
  type Settings,
  settingsFrom,
  TURNS,
  take,
  tellCaller,
  timedOut,
} from '@x/lock/internal'
import type { Call, FileRequest, Locking } from './call.js'
import { letsPass, type Needs } from './passing.js'

/** A call's lock: one that it takes, or one that its caller lends it. */
export class FileLocking implements Locking, Needs {
  readonly settings: Settings
  readonly timeout: number
  readonly signal: AbortSignal | undefined
  readonly isLent: boolean
  readonly lent: (Lock & Partial<Handle>) | undefined
  /** Keeps a lent lock held until the call has ended, even if its lender does not wait for that. */
  private readonly loan: Handle | undefined
  private addresses: Address[] | undefined

  /** Checks the option now, before anything is created. With `mayShare` it asks as one of this user's party. */
  constructor(
    { path, settings: { lock } }: FileRequest,
    sync: boolean,
    private readonly mayShare = false,
  ) {
    const given = typeof lock === 'object' ? lock : undefined
    this.lent = given && 'assertHeld' in given ? (given as Lock & Partial<Handle>) : undefined
    this.isLent = this.lent !== undefined
    // Calls that are lent one lock do not exclude each other by it, so they take turns at their files.
    this.settings = settingsFrom(this.lent ? { backend: TURNS } : (given as LockOptions), sync, path)
    this.timeout = this.settings.timeout
    this.signal = this.settings.signal
    if ((this.lent ?? this.settings).mode !== 'exclusive')
      throw badArgument('Option "lock" must be exclusive, for a write; got a shared one', path)
    this.loan = this.lent?.lend?.()
  }

  isSameAs(other: Locking): boolean {
    const { settings: b, lent } = other as FileLocking
    const a = this.settings
    const isSameLock = a.backend === b.backend && a.lockPath === b.lockPath && a.name === b.name
    return isSameLock && a.label === b.label && this.lent === lent
  }

  *prepare({ places }: Call): Steps<void> {
    if (this.lent) this.addresses ??= inOrder(places.map(({ path }) => ({ key: path })))
    this.addresses ??= yield* addressesAt(places, this.settings)
    // The batch makes the files' directories, with their own mode, and takes them away again.
    if (!this.settings.lockPath) for (const address of this.addresses) delete address.hasDirectory
  }

  *take(call: Call): Steps<Handle> {
    const { settings, lent } = this
    yield* this.prepare(call)
    const addresses = this.addresses as Address[]
    // A guard does not say which file it is for, so the lock must be this file's alone.
    const isParty = this.mayShare && settings.backend.name === 'lockfile' && !settings.lockPath
    if (isParty && addresses[0]?.io?.local && platform().replacesOpenFiles)
      settings.party = 2 ** 32 + (euid() ?? 0)
    // A callback that has run is not thrown away for the time that it took.
    if (call.outcome) call.deadline = clock() + this.timeout
    const handle = yield* take(addresses, settings, call)
    try {
      // Plain writes that passed while it waited must land first.
      for (const { working } of call.files)
        for (const other of working as Set<Call>) if (!other.lock && other.parked) yield other.parked
      // Looking blocks, so on a network disk an async call goes by what the heartbeat has found.
      if (lent && (call.sync || call.places.every(({ io }) => io.local)))
        yield* settle((this.loan ?? lent).assertHeld())
      return handle
    } catch (error) {
      yield* quietly(handle.end(call.sync))
      throw error
    }
  }

  /** Aborts if the lock that the call was lent is lost. */
  get lentSignal(): AbortSignal | undefined {
    return (this.loan ?? this.lent)?.signal
  }

  check(): void {
    this.lentSignal?.throwIfAborted()
  }

  *announce(call: Call): Steps<void> {
    if (!this.settings.onWait) return
    yield* this.prepare(call)
    yield* tellCaller(this.addresses?.[0] as Address, this.settings, call)
  }

  *timedOut(call: Call): Steps<Error> {
    yield* this.prepare(call)
    return yield* timedOut(this.addresses?.[0] as Address, this.settings, call)
  }

  letsPass(later: Call): boolean {
    return letsPass(later)
  }

  linesOf(call: Call): ReturnType<Needs['linesOf']> {
    return (this.addresses ?? []).map((address) => {
      const joined = findJoined(address, this.settings, call)
      return joined ? lineFor(joined.turns, joined.turn.key) : lineFor(this.settings.backend, address.key)
    })
  }

  *end(): Steps<void> {
    if (this.loan) yield* quietly(this.loan.end(this.settings.sync))
  }
}
