import type { Session } from '@x/atomic-file/internal'
import { clock, drive, isPromise, type Steps, timers, yieldToEventLoop } from '@x/core'
import { LockError } from '@x/lock'
import type { Change } from '../changes.js'
import { bytesIfChanged, type Source, sourceOf } from '../formats/json/draft.js'
import type { Job } from './job.js'
import type { WaitingRoom } from './waiting-room.js'

/** After this long a batch takes no more jobs, and other processes get their turn at the lock. */
const SLICE_MS = 100

export function* removal(session: Session): Steps<void> {
  yield* session.begin()
  yield* session.finish([null])
}

/** A job that has been taken. It has succeeded if it has `next`, and has failed if it has ended without. */
interface Attempt {
  job: Job
  ended: boolean
  next?: Source
  /** Its result, or its error. */
  value?: unknown
}

/**
 * The jobs that run under one hold of the lock. Each starts from the text that the one before it left, so
 * one that throws is undone by ignoring it. None is answered before the commit that covers it is durable.
 */
export class Batch {
  readonly #first: Job
  readonly #room: WaitingRoom
  /** Taken and not yet answered. */
  #attempts: Attempt[]

  constructor(first: Job, room: WaitingRoom) {
    this.#first = first
    this.#room = room
    this.#attempts = [{ job: first, ended: false }]
  }

  *run(session: Session): Steps<void> {
    let attempt = this.#attempts[0] as Attempt
    if (!this.#first.change) {
      yield* removal(session)
      attempt.next = sourceOf(undefined, this.#first.settings)
      return
    }
    let stored = yield* this.#read(session)
    let current = stored
    const until = clock() + SLICE_MS
    for (;;) {
      const running = yield* start(attempt, current, session)
      if (running && !(yield endsThisTurn(running))) {
        if (this.#attempts.length > 1) stored = yield* this.#commitAhead(session, stored, current, running)
        yield* this.#waitFor(running)
      }
      current = attempt.next ?? current
      const job = clock() < until ? this.#room.take((next) => next.canShare(this.#first)) : undefined
      if (!job) break
      attempt = { job, ended: false }
      this.#attempts.push(attempt)
      yield* yieldToEventLoop()
    }
    if (this.#attempts.some(({ next }) => next)) yield* session.finish([bytesIfChanged(stored, current)])
  }

  /** Answers every job. Those that did not fail by themselves share the batch's fate. */
  answer(failure?: { error: unknown }): void {
    answer(this.#attempts.splice(0), failure)
  }

  *#read(session: Session): Steps<Source> {
    const [bytes] = yield* session.read()
    return sourceOf(bytes, this.#first.settings)
  }

  *#waitFor(running: Promise<void>): Steps<void> {
    this.#room.holdUp()
    yield running
    this.#room.moveOn()
  }

  /**
   * Commits and answers what is done before a slow callback is awaited, since that may be waiting for one of
   * those answers. The callback began before the next fence, so the file must prove to be what it was given.
   */
  *#commitAhead(session: Session, stored: Source, current: Source, running: Promise<void>): Steps<Source> {
    const done = this.#attempts.splice(0, this.#attempts.length - 1)
    let failure: { error: unknown } | undefined
    try {
      yield* session.commit([bytesIfChanged(stored, current)])
    } catch (error) {
      failure = { error }
    }
    answer(done, failure)
    try {
      const found = yield* this.#read(session)
      if (found.text === current.text) return found
      throw failure && !Object(failure.error).committed ? failure.error : overtaken(this.#first.settings.path)
    } catch (error) {
      // The callback was promised the lock for as long as it runs.
      yield* this.#waitFor(running)
      throw error
    }
  }
}

/** Runs a job's change up to its first wait. If it has one, gives a promise of its end, which never rejects. */
function* start(attempt: Attempt, source: Source, session: Session): Steps<Promise<void> | undefined> {
  const succeed = ([next, value]: [Source, unknown]): void =>
    void Object.assign(attempt, { ended: true, next, value })
  const fail = (value: unknown): void => void Object.assign(attempt, { ended: true, value })
  let running: Promise<void> | undefined
  yield attempt.job.inContext(() => {
    try {
      const outcome = drive((attempt.job.change as Change<unknown>)(source, session, false))
      if (isPromise(outcome)) running = outcome.then(succeed, fail)
      else succeed(outcome)
    } catch (error) {
      fail(error)
    }
  })
  return running
}

/** An `async` callback that waits for nothing outside the process is no reason for a commit of its own. */
function endsThisTurn(running: Promise<void>): Promise<boolean> {
  return new Promise((resolve) => {
    const turn = timers().setImmediate(resolve, false)
    running.then(() => {
      timers().clearImmediate(turn)
      resolve(true)
    })
  })
}

function answer(attempts: Attempt[], failure: { error: unknown } | undefined): void {
  for (const { job, ended, next, value } of attempts) {
    if (ended && !next) job.reject(value)
    else if (failure) job.reject(failure.error)
    else job.resolve(value)
  }
}

function overtaken(path: string): LockError {
  const message = `Another writer changed ${path} while a callback ran, so the lock had been lost. Nothing was written; try again.`
  return new LockError('ELOCKLOST', path, message)
}
