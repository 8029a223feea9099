import {
  clock,
  drive,
  isPromise,
  makeDirectories,
  type Owner,
  paths,
  quietly,
  runAsync,
  type Steps,
  yieldToEventLoop,
} from '@x/core'
import type { Grant, HintedRequest, Holder } from '../backend.js'
import { deadlockError, type LockError, timeoutError } from '../errors.js'
import type { Address } from './address.js'
import { publish } from './events.js'
import { Hold, releaseGrant } from './hold.js'
import { Line } from './line.js'
import type { Settings } from './options.js'
import { attemptPermit } from './permits.js'
import { type Ahead, Queue } from './queue.js'
import { Waiter } from './waiter.js'
import { type Blocker, Watcher } from './watcher.js'

/** An error or a notice does not wait longer than this to learn who holds the lock. */
const INSPECT_MS = 1000
const WITHDRAW_MS = 500

/** One call's try for one lock: past this thread's earlier callers, then past other processes. */
export class Acquisition {
  readonly #address: Address
  readonly #settings: Settings
  readonly #waiter: Waiter
  readonly #queue: Queue | undefined
  readonly #request: HintedRequest
  readonly #hold: Hold
  #line: Line
  #announced = false
  /** What the last attempt found in its way. */
  #blockers: Blocker[] = []

  constructor(address: Address, settings: Settings, waiter: Waiter) {
    const { key, io } = address
    const { backend, mode, label, sync, permits, token } = settings
    this.#address = address
    this.#settings = settings
    this.#waiter = waiter
    this.#line = Line.of(backend, key)
    this.#queue = io && new Queue(key, io, settings)
    this.#hold = new Hold(address, settings, this.#queue)
    this.#request = {
      key,
      sync,
      local: io?.local ?? false,
      mode,
      label,
      permits: backend.supports.permits ? permits : undefined,
      token: backend.supports.token && token,
      onLost: this.#hold.onLost,
      onBusy: (path, owner?: Owner) => void this.#blockers.push({ path, owner }),
      queue: this.#queue,
    }
  }

  /** Gives a new hold, or a shared one that this thread has already; `undefined` if time ran out. */
  *take(): Steps<Hold | undefined> {
    const waiter = this.#waiter
    try {
      for (;;) {
        // A thread that shares already must pass waiting writers, or it could wait for its own release.
        const share = this.#share
        const opensAt = share && !this.#settings.sync ? share.opensAt() : 0
        if (share && opensAt === 0) return share
        waiter.cutShort(opensAt)
        const hold = yield* this.#settings.sync ? this.#block() : this.#waitInLine()
        waiter.cutShort(0)
        if (hold || !share || waiter.left() <= 0) return hold
        if (share.isJoinable) return share
        this.#line = Line.of(this.#settings.backend, this.#address.key)
      }
    } finally {
      if (this.#announced) publish('wait-end', this.#hold)
    }
  }

  *timeoutError(): Steps<LockError> {
    const { backend, timeout, mode } = this.#settings
    const holders = yield* this.#holders()
    const [own] = Line.of(backend, this.#address.key).holds
    return timeoutError(this.#hold.key, timeout, holders, { mode, own: own?.mode })
  }

  get #share(): Hold | undefined {
    const { mode, permits } = this.#settings
    return mode === 'shared' && !permits ? this.#line.share : undefined
  }

  #block(): Steps<Hold | undefined> {
    if (this.#settings.timeout > 0 && this.#line.excludes(this.#settings)) throw deadlockError(this.#hold.key)
    return this.#contend()
  }

  *#waitInLine(): Steps<Hold | undefined> {
    const line = this.#line
    const waiter = this.#waiter
    line.enter(waiter)
    try {
      if (line.first !== waiter) {
        if (!(yield* this.#waitForFront())) return undefined
        const share = this.#share
        if (share?.opensAt() === 0) return share
      }
      return yield* this.#contend()
    } finally {
      line.leave(waiter)
    }
  }

  *#waitForFront(): Steps<boolean> {
    const line = this.#line
    const waiter = this.#waiter
    const answerBy = waiter.answerBy()
    while (line.first !== waiter) {
      const left = line.isBlocked ? waiter.left() : answerBy - clock()
      if (left <= 0) return false
      if (line.isBlocked && !this.#announced) yield* this.#announce()
      else yield* waiter.sleep(left)
    }
    yield* yieldToEventLoop()
    return true
  }

  *#contend(): Steps<Hold | undefined> {
    const { key, io, hasDirectory } = this.#address
    const { backend, sync, mode, permits } = this.#settings
    let grant: Grant | null | undefined
    try {
      if (io && !hasDirectory) yield* makeDirectories(io, paths.dirname(key), 0o777)
      const canWait = backend.wait && !sync && permits === this.#request.permits
      grant = yield* canWait ? this.#waitInBackend() : this.#poll()
    } finally {
      if (grant) this.#hold.begin(grant, this.#line)
      if (this.#queue?.ticket && !(grant && mode === 'exclusive')) yield* this.#queue.leave(sync)
    }
    return grant ? this.#hold : undefined
  }

  *#poll(): Steps<Grant | null | undefined> {
    const queue = this.#queue
    const waiter = this.#waiter
    let watcher: Watcher | undefined
    let ahead: Ahead | undefined
    try {
      for (;;) {
        ahead = queue && (yield* queue.ahead(watcher?.isQuiet ? ahead : undefined))
        this.#blockers = []
        const grant = ahead ? undefined : yield* this.#attempt()
        if (grant || waiter.left() <= 0) return grant
        if (queue) yield* queue.stand()
        watcher ??= new Watcher(this.#address.io, queue?.side.path, waiter.wake)
        if (yield* watcher.follow(ahead ? [ahead.ticket] : this.#blockers, ahead?.count)) continue
        if (!this.#announced) yield* this.#announce()
        yield* waiter.sleep(Math.min(watcher.pause, waiter.left()))
      }
    } finally {
      watcher?.close()
    }
  }

  *#waitInBackend(): Steps<Grant | null | undefined> {
    const waiter = this.#waiter
    let grant = yield* this.#attempt()
    if (grant || waiter.left() <= 0) return grant
    if (!this.#announced) yield* this.#announce()
    const limit = clock() + waiter.left()
    const controller = new AbortController()
    const waiting = this.#settings.backend.wait?.(this.#request, controller.signal)
    try {
      grant = yield* waiter.race(waiting, limit, discard)
      return grant
    } finally {
      if (!grant) {
        controller.abort()
        // Until the backend has withdrawn the request, it could still be granted, and be in someone's way.
        const patient = new Waiter({ ...this.#settings, signal: undefined })
        yield* quietly(patient.race(waiting, clock() + WITHDRAW_MS))
      }
    }
  }

  *#attempt(): Steps<Grant | null | undefined> {
    const { backend, permits, signal } = this.#settings
    const request = this.#request
    signal?.throwIfAborted()
    const answer =
      permits && !request.permits ? drive(attemptPermit(backend, request, permits)) : backend.attempt(request)
    return isPromise(answer) ? yield* this.#waiter.race(answer, this.#waiter.answerBy(), discard) : answer
  }

  *#announce(): Steps<void> {
    const { onWait, sync } = this.#settings
    this.#announced = true
    if (!sync) this.#line.block()
    publish('wait', this.#hold)
    this.#waiter.onBlocked?.(this.#line.holds.size > 0)
    if (onWait) onWait(yield* this.#holders())
  }

  /** As far as the backend can tell in good time. */
  *#holders(): Steps<Holder[]> {
    try {
      const answer = this.#settings.backend.inspect?.(this.#request)
      return (yield* this.#waiter.race(answer, clock() + INSPECT_MS)) ?? []
    } catch {
      return []
    }
  }
}

/** Frees a lock that was granted after its caller had given up. */
function discard(grant: Grant | null | undefined): void {
  if (grant) void runAsync(quietly(releaseGrant(grant, { sync: false, unused: true })))
}
