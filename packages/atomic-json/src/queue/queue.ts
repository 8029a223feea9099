// A thread's async calls on one file form a queue. Only its first job asks for the lock, and then takes
// along those behind it, so that they share its commit.
import { type FileLock, transact } from '@x/atomic-file/internal'
import { clock, runAsync, type Steps } from '@x/core'
import { LockError } from '@x/lock'
import { commitSettings } from '../options.js'
import { Batch } from './batch.js'
import type { Job } from './job.js'
import { jobTimeout, WaitingRoom } from './waiting-room.js'

const queues = new Map<string, WaitingRoom>()
/** A caller who lends a lock must not stand behind those who wait for it. */
const lentQueues = new WeakMap<object, Map<string, WaitingRoom>>()

function queuesFor({ lock, settings }: Job): Map<string, WaitingRoom> {
  if (lock) return queues
  const handle = settings.lock as object
  const found = lentQueues.get(handle) ?? new Map()
  lentQueues.set(handle, found)
  return found
}

export function enqueue(job: Job): void {
  const rooms = queuesFor(job)
  const key = job.settings.path.replace(/\/(\.?\/)+/g, '/')
  const waiting = rooms.get(key)
  if (waiting) {
    waiting.add(job)
    return
  }
  const room = new WaitingRoom()
  rooms.set(key, room)
  void runAsync(drain(job, room, () => rooms.delete(key)))
}

function* drain(first: Job, room: WaitingRoom, close: () => void): Steps<void> {
  for (let job: Job | undefined = first; job; job = room.take()) yield* serve(job, room, job !== first)
  close()
}

/** Never fails: errors go to the jobs. */
function* serve(job: Job, room: WaitingRoom, queued: boolean): Steps<void> {
  const batch = new Batch(job, room)
  const settings = commitSettings(job.settings)
  if (queued) settings.lock = remainingLock(job)
  let locked = false
  room.holdUp()
  try {
    yield* transact([job.settings.path], settings, false, (session) => {
      locked = true
      room.moveOn()
      return batch.run(session)
    })
    batch.answer()
  } catch (error) {
    room.moveOn()
    const late = queued && !locked && error instanceof LockError && error.code === 'ELOCKTIMEOUT'
    batch.answer({ error: late ? jobTimeout(job, error.path, error.holders) : error })
  }
}

/** The job's lock options, less the time that it has waited. */
function remainingLock({ lock, settings, deadline, onWait }: Job): FileLock | undefined {
  if (!lock) return settings.lock
  return { ...settings.lock, timeout: Math.max(Math.ceil(deadline - clock()), 0), onWait }
}
