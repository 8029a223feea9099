// One call's try for one lock: past this thread's earlier callers, and then past other processes.
import {
  advance,
  block,
  clock,
  codeOf,
  dueTurn,
  enter,
  isPromise,
  type Line,
  leave,
  makeDirectories,
  paths,
  quietly,
  runAsync,
  type Steps,
  settle,
  Waiter,
} from '@x/core'
import type { Grant, LockRequest } from '../backend.js'
import { deadlockError } from '../errors.js'
import type { Address } from './address.js'
import { Hold } from './hold.js'
import { excludes, type Held, lineFor } from './lines.js'
import type { Settings } from './options.js'
import { tellCaller } from './status.js'
import { type Ahead, Tickets } from './tickets.js'
import { type Blocker, Watcher } from './watcher.js'

/** A backend's answer is awaited for this long even if the timeout is shorter: a free lock is granted. */
const ANSWER_MS = 1000
const WITHDRAW_MS = 500

/** The time at which to stop waiting for a backend to answer at all. One attempt has no such limit. */
function answerBy({ timeout, deadline }: Waiter): number {
  return timeout === 0 ? Number.POSITIVE_INFINITY : Math.max(deadline, clock() + ANSWER_MS)
}

/** `undefined` if time ran out. `joinable` gives a hold that has come meanwhile, and that this call may rest on. */
export function* takeHold(
  address: Address,
  settings: Settings,
  waiter: Waiter,
  joinable?: () => Hold | undefined,
): Steps<Hold | undefined> {
  const { backend, sync } = settings
  const hold = new Hold(address, settings)
  const line = lineFor(backend, address.key)
  let isAnnounced = false
  function* announce(): Steps<void> {
    if (isAnnounced) return
    isAnnounced = true
    hold.publish('wait')
    yield* tellCaller(address, settings, waiter)
  }
  if (sync) makeWay(line, hold, waiter)
  else enter(line, waiter)
  try {
    if (!sync && line.waiters.size > 1) {
      const isFirst = (): boolean => line.waiters.values().next().value === waiter
      const limit = backend.supports.files ? undefined : answerBy(waiter)
      if (!(yield* waiter.waitUntil(isFirst, announce, limit))) return undefined
      const turn = dueTurn()
      if (turn) yield turn
      const joined = joinable?.()
      if (joined) return joined
    }
    return (yield* contend(hold, waiter, announce)) ? hold : undefined
  } finally {
    leave(line, waiter)
    if (!sync) advance(line)
    if (isAnnounced) hold.publish('wait-end')
  }
}

/** While a sync call blocks, no other work of its thread can end. So that work ends now, if it can. */
function makeWay(line: Line<Held>, hold: Hold, { timeout }: Waiter): void {
  if (!excludes(line, hold)) return
  for (const { users } of [...line.holds]) for (const user of [...users]) user.finish?.()
  if (timeout > 0 && excludes(line, hold)) throw deadlockError(hold.key)
}

/** The one wait loop. A caller that meets nobody makes one attempt, and leaves it. */
function* contend(hold: Hold, waiter: Waiter, announce: () => Steps<void>): Steps<boolean> {
  const { address, settings, side } = hold
  const { backend, sync, mode, permits } = settings
  const { key, io } = address
  let blockers: Blocker[] = []
  const request: { -readonly [Name in keyof LockRequest]: LockRequest[Name] } = {
    key,
    sync,
    local: io?.local ?? false,
    mode,
    label: settings.label,
    permits: backend.supports.permits ? permits : undefined,
    token: backend.supports.token && settings.token,
    onLost: (reason, cause) => hold.lose(reason, cause),
    onBusy: (path, owner) => void blockers.push({ path, owner }),
  }
  const canWait = backend.wait && !sync
  let [grant, ahead, watcher]: [(Grant | null)?, Ahead?, Watcher?] = []
  try {
    if (io && address.hasDirectory === false) yield* makeDirectories(io, paths.dirname(key), 0o777)
    if (io && side && !canWait && (yield* io.lstat(side.path))) hold.tickets = new Tickets(side, io, settings)
    for (;;) {
      const { tickets } = hold
      ahead = tickets && (yield* quietly(tickets.ahead(watcher?.isQuiet ? ahead : undefined)))
      if (tickets) request.party = settings.party
      blockers = []
      if (!ahead) grant = yield* attempt(hold, request, waiter)
      if (grant || waiter.left() <= 0) break
      if (!watcher) block(waiter)
      if (canWait) {
        yield* announce()
        grant = yield* waitInBackend(settings, request, waiter)
        break
      }
      if (io && side) hold.tickets ??= new Tickets(side, io, settings)
      if (hold.tickets) yield* quietly(hold.tickets.stand())
      watcher ??= new Watcher(io, side?.path, () => waiter.wake())
      if (yield* watcher.follow(ahead ? [ahead.ticket] : blockers, ahead?.count)) continue
      yield* announce()
      yield* waiter.sleep(Math.min(watcher.pause, waiter.left()))
    }
  } finally {
    watcher?.close()
    if (grant) hold.begin(grant)
    if (hold.tickets?.mine && !(grant && mode === 'exclusive')) yield* hold.tickets.leave(sync)
  }
  return Boolean(grant)
}

function* attempt({ address, settings }: Hold, request: LockRequest, waiter: Waiter): Steps<Grant | null> {
  const { key, io, hasDirectory } = address
  for (let tries = 1; ; tries++) {
    waiter.left()
    try {
      const answer = settings.backend.attempt(request)
      return (isPromise(answer) ? yield* waiter.race(answer, answerBy(waiter), giveBack) : answer) ?? null
    } catch (error) {
      // A write that changed nothing takes away the directories that it made.
      if (codeOf(error) !== 'ENOENT' || !io || hasDirectory === undefined || tries >= 10) throw error
      if (yield* io.lstat(paths.dirname(key))) tries += 4
      else yield* makeDirectories(io, paths.dirname(key), 0o777)
    }
  }
}

function* waitInBackend(
  { backend }: Settings,
  request: LockRequest,
  waiter: Waiter,
): Steps<Grant | undefined> {
  const limit = clock() + waiter.left()
  const controller = new AbortController()
  const waiting = backend.wait?.(request, controller.signal)
  let grant: Grant | undefined
  try {
    grant = yield* waiter.race(waiting, limit, giveBack)
    return grant
  } finally {
    if (!grant) {
      controller.abort()
      // Until the backend has withdrawn the request, it could still be granted, and be in someone's way.
      yield* quietly(new Waiter(false, WITHDRAW_MS).race(waiting, clock() + WITHDRAW_MS))
    }
  }
}

/** Frees a lock that was granted after its caller had given up. */
function giveBack(grant: Grant | null | undefined): void {
  const release = function* (): Steps<void> {
    yield* settle(grant?.release(false, true))
  }
  void runAsync(quietly(release()))
}
