// What a process does once its draft is in a chain: it is answered only when the chain has ended.
import { AtomicError, clock, codeOf, type ErrorCode, quietly, type Steps } from '@x/core'
import { LockError } from '@x/lock'
import type { Relay, Settings } from '@x/lock/internal'
import { syncDirectory } from '../commit/directory.js'
import { changedError, markCommitted } from '../commit/errors.js'
import type { Target } from '../commit/target.js'
import { Bell } from './bell.js'
import { type Chain, isDead } from './chain.js'
import type { Drop } from './log.js'

/** After this long without a new record, a member tries to land the chain itself. */
const PATIENCE_MS = 40
/** And after this long it makes the last sync itself. On a slow disk, all of them doing so would make it slower. */
const SYNC_PATIENCE_MS = 250
const MOST_CROSSINGS = 5

/** One hold of the lock. */
export interface Turn {
  readonly relay: Relay
  readonly settings: Settings
  readonly deadline: number
  /** After `decide`: no other commit follows under this hold. */
  isLast(): boolean
}

/** Lands the chain under the lock. Crossing another member is no failure, as long as one of them succeeds. */
export function* landAsHolder(chain: Chain, unlock: () => Steps<void>): Steps<void> {
  for (let tries = 0; tries < MOST_CROSSINGS; tries++) {
    try {
      return yield* chain.land(unlock)
    } catch (error) {
      if (codeOf(error) !== 'ELOCKLOST' || Object(error).committed) throw error
    }
  }
}

/** Call it without the lock. Throws unless the chain has landed, durably. */
export function* awaitEnd(chain: Chain, target: Target, turn: Turn): Steps<void> {
  const { log } = chain
  if (log.state === 'synced') return
  const bell = new Bell(chain.bellPath, target.io.sync)
  try {
    for (let [length, since] = [0, 0]; ; ) {
      yield* log.refresh()
      if (log.length !== length) [length, since] = [log.length, clock()]
      const { state, drop } = chain.log
      // Whoever ended it may have been killed before clearing up.
      if (state === 'synced') return bell.hasRung ? undefined : yield* chain.clear()
      if (state === 'dropped') throw errorOf(drop as Drop, target.path)
      if (state === 'landed' && clock() - since > SYNC_PATIENCE_MS) {
        yield* syncDirectory(target.io, target.stage.parent)
        return yield* chain.markSynced()
      }
      if (log.isUndecided && clock() > turn.deadline) throw timeoutError(target.path)
      if (log.isUndecided && clock() - since > PATIENCE_MS) {
        yield* rescue(chain, turn)
        since = clock()
      }
      // Members that try at the same moment give way to each other.
      if (chain.log.state !== 'synced') yield* bell.wait(PATIENCE_MS * (1 + Math.random() / 2))
    }
  } finally {
    bell.close()
  }
}

/** The next writer never came, or died, or is in a slow callback. */
function* rescue(chain: Chain, { relay, settings }: Turn): Steps<void> {
  const lock = yield* quietly(relay.retake(settings))
  const { working } = chain.log
  if (!lock) {
    if (working && !isDead(working)) yield* quietly(chain.land())
    return
  }
  const unlock = (): Steps<void> => lock.letGo(settings.sync)
  try {
    yield* landAsHolder(chain, unlock)
  } finally {
    yield* quietly(unlock())
  }
}

/** A member that fails takes the chain with it, so that its change never lands. Gives the error to throw. */
export function* giveUp(chain: Chain, error: unknown): Steps<unknown> {
  const { log } = chain
  if (!Object(error).committed) yield* quietly(chain.drop(codeOf(error) ?? 'EIO'))
  if (Object(error).committed === true || !log.isUndecided) yield* chain.clear()
  if (Object(error).committed) return error
  if (log.state === 'dropped' && log.drop?.isCertain) return error
  return markCommitted(error, log.state === 'landed' || log.state === 'synced' ? true : 'unknown')
}

function errorOf({ code, isCertain }: Drop, path: string): unknown {
  const outcome = isCertain ? 'Nothing was written; try again.' : 'Read the file before you try again.'
  const message = `The change to ${path} shared a commit with other processes, which ended in ${code}. ${outcome}`
  if (code === 'EFILECHANGED' && isCertain) return changedError(path)
  const error = code.startsWith('ELOCK')
    ? new LockError('ELOCKLOST', path, message)
    : new AtomicError(code as ErrorCode, path, message)
  return isCertain ? error : markCommitted(error, 'unknown')
}

function timeoutError(path: string): LockError {
  const message = `The change to ${path} shared a commit with a process that has kept the lock past this call's timeout.`
  return new LockError('ELOCKTIMEOUT', path, message)
}
