import {
  type Awaitable,
  clock,
  drive,
  isPromise,
  makeDirectories,
  paths,
  quietly,
  runAsync,
  type Steps,
  settle,
  yieldToEventLoop,
} from '@x/core'
import type { Grant, HintedRequest, Holder } from '../backend.js'
import { LockError, timeoutError } from '../errors.js'
import type { Address } from './address.js'
import { Hold } from './hold.js'
import { Line } from './line.js'
import { Lookout } from './lookout.js'
import type { Settings } from './options.js'
import { attemptPermit } from './permits.js'
import { type Ahead, Queue } from './queue.js'
import { Waiter } from './waiter.js'

/** An error or a notice does not wait longer than this to learn who holds the lock. */
const INSPECT_MS = 1000
const WITHDRAW_MS = 500

/** One call's try for one lock: past this thread's earlier callers, then past other processes. */
export class Contender {
  /** Set once this call has been granted a lock whose previous holder ended without releasing. */
  recovered = false
  private readonly line: Line
  private readonly queue: Queue | undefined
  private readonly hold: Hold
  private readonly request: HintedRequest
  private announced = false

  /** `onBlocked` is called when the call has its place in this thread's line, and must wait. */
  constructor(
    private readonly address: Address,
    private readonly settings: Settings,
    private readonly waiter: Waiter,
    private readonly onBlocked?: () => void,
  ) {
    const { key, io } = address
    const { backend, mode, label, sync } = settings
    this.line = Line.of(backend, key)
    this.queue = io && new Queue(key, io, settings)
    this.hold = new Hold(key, settings, this.line, this.queue)
    const { onLost } = this.hold
    this.request = {
      key,
      sync,
      local: io?.local ?? false,
      mode,
      label,
      onLost,
      noReaders: false,
      wasBusy: false,
    }
  }

  /** `null` if time ran out. */
  *take(): Steps<Hold | null> {
    const { line, waiter, settings } = this
    // A thread that shares already must pass waiting writers, or it could wait for its own release.
    const joined = this.join()
    if (joined) return joined
    if (settings.sync) {
      if (settings.timeout > 0 && line.holds.size > 0 && line.excludes(settings)) throw this.deadlock()
      return yield* this.contend()
    }
    line.enter(waiter)
    try {
      if (line.first !== waiter && !(yield* this.reachFront())) return null
      return this.join() ?? (yield* this.contend())
    } finally {
      line.leave(waiter)
    }
  }

  *timeoutError(): Steps<LockError> {
    const { key } = this.address
    const isOurs = Line.of(this.settings.backend, key).holds.size > 0
    return timeoutError(key, this.settings.timeout, yield* this.holders(), isOurs)
  }

  private join(): Hold | undefined {
    return this.settings.mode === 'shared' && !this.settings.permits ? this.line.share?.join() : undefined
  }

  private *reachFront(): Steps<boolean> {
    const { line, waiter } = this
    const answerBy = waiter.answerBy()
    while (line.first !== waiter) {
      const left = line.blocked ? waiter.left() : answerBy - clock()
      if (left <= 0) return false
      if (line.blocked && !this.announced) yield* this.announce()
      else yield* waiter.sleep(left)
    }
    yield* yieldToEventLoop()
    return true
  }

  private *contend(): Steps<Hold | null> {
    const { address, queue, settings, hold } = this
    let grant: Grant | null | undefined
    try {
      if (address.io && !address.hasDirectory)
        yield* makeDirectories(address.io, paths.dirname(address.key), 0o777)
      grant = yield* settings.backend.wait && !settings.sync && !settings.permits
        ? this.waitInBackend()
        : this.poll()
    } finally {
      if (grant) hold.begin(grant)
      if (queue?.hasTicket && !(grant && settings.mode === 'exclusive')) yield* queue.leave(settings.sync)
    }
    this.recovered = grant?.recovered ?? false
    return grant ? hold : null
  }

  private *poll(): Steps<Grant | null> {
    const { queue, waiter, request } = this
    let lookout: Lookout | undefined
    let ahead: Ahead | undefined
    try {
      for (;;) {
        ahead = queue && (yield* queue.ahead(lookout?.isQuiet ? ahead : undefined))
        request.noReaders = queue?.sawReaders === false
        const grant = ahead ? null : yield* this.attempt()
        if (grant || waiter.left() <= 0) return grant
        request.wasBusy = !ahead
        if (queue) yield* queue.stand()
        lookout ??= new Lookout(queue?.side.path, request.local && !request.sync ? waiter.wake : undefined)
        if (lookout.turnTo(ahead)) continue
        if (!this.announced) yield* this.announce()
        yield* waiter.sleep(Math.min(lookout.pause, waiter.left()))
      }
    } finally {
      lookout?.close()
    }
  }

  private *waitInBackend(): Steps<Grant | null | undefined> {
    const { waiter } = this
    const grant = yield* this.attempt()
    if (grant || waiter.left() <= 0) return grant
    yield* this.announce()
    const limit = clock() + waiter.left()
    const controller = new AbortController()
    const waiting = this.settings.backend.wait?.(this.request, controller.signal)
    let granted: Grant | undefined
    try {
      granted = yield* waiter.race(waiting, limit, discard)
      return granted
    } finally {
      if (!granted) {
        controller.abort()
        // Until the backend has withdrawn the request, it could still be granted, and be in someone's way.
        const patient = new Waiter({ ...this.settings, signal: undefined })
        yield* quietly(patient.race(waiting, clock() + WITHDRAW_MS))
      }
    }
  }

  private *attempt(): Steps<Grant | null> {
    const { backend, permits, signal } = this.settings
    signal?.throwIfAborted()
    const answer = permits
      ? drive(attemptPermit(backend, this.request, permits))
      : backend.attempt(this.request)
    if (!isPromise(answer)) return answer
    return (
      (yield* this.waiter.race(answer as Awaitable<Grant | null>, this.waiter.answerBy(), discard)) ?? null
    )
  }

  private *announce(): Steps<void> {
    const { onWait, sync } = this.settings
    this.announced = true
    if (!sync) this.line.block()
    this.onBlocked?.()
    if (onWait) onWait(yield* this.holders())
  }

  /** As far as the backend can tell in good time. */
  private *holders(): Steps<Holder[]> {
    return (yield* quietly(this.inspect())) ?? []
  }

  private *inspect(): Steps<Holder[] | undefined> {
    return yield* this.waiter.race(this.settings.backend.inspect?.(this.request), clock() + INSPECT_MS)
  }

  private deadlock(): LockError {
    const { key } = this.address
    const message = `This thread holds ${key}, so a sync wait for it would never end. Release it first, pass its handle on, or use the async form.`
    return new LockError('EDEADLK', key, message)
  }
}

/** Frees a lock that was granted after its caller had given up. */
function discard(grant: Grant | null | undefined): void {
  const release = function* (): Steps<void> {
    yield* settle(grant?.release(false, true))
  }
  void runAsync(quietly(release()))
}
