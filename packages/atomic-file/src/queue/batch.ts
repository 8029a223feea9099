import { codeOf, type Place, quietly, type Steps } from '@x/core'
import { Relay } from '@x/lock/internal'
import { markCommitted, withPath } from '../commit/errors.js'
import { assertAllowed } from '../commit/refusals.js'
import { Target } from '../commit/target.js'
import { withDescriptors } from './descriptors.js'
import type { Hold } from './hold.js'
import type { FileRequest, Job, Outcome } from './job.js'
import { throwIfAborted } from './signals.js'

/** A leader's place in its files' queues. A sync call has none. */
export interface Seat {
  /** Takes the next call along, if it can share the commit and `accepts` agrees. */
  take(accepts: (job: Job) => boolean): Job | undefined
  /** The ends of the batches that passed this one while it waited, and are still at work. */
  passers(): Promise<void>[]
  /** Lets later calls pass, as far as the leader's state allows. */
  advance(): void
  leave(): void
}

/** Answers the leader and every call that it takes along. Never fails. */
export function* runBatch(leader: Job, seat?: Seat): Steps<void> {
  const batch = new Batch(leader, seat)
  let failure: { error: unknown } | undefined
  try {
    yield* withDescriptors(batch)
  } catch (error) {
    failure = { error }
  }
  seat?.leave()
  batch.answer(batch.members.length, failure)
}

export interface Member<Work> {
  job: Job<Work>
  /** What came of its own work. A value counts only once the commit that holds it is durable. */
  outcome: Outcome | undefined
}

/** The calls that run under one hold of the lock. */
export class Batch<Work = unknown> {
  /** In the leader's order. */
  readonly targets: Target[]
  /** Taken, and not yet answered. */
  readonly members: Member<Work>[]
  hold: Hold | undefined
  /** Lets the lock pass among processes that share a commit. */
  readonly relay: Relay | undefined
  /** Until a call's own work has begun, the batch can be run again. */
  hasBegun = false
  /** Whether a commit that changed a file has been made since the last answer. */
  hasChanged = false

  constructor(
    readonly leader: Job<Work>,
    private readonly seat: Seat | undefined,
  ) {
    const { files } = leader.request
    this.targets = files.map(({ settings }, index) => new Target(leader.places[index] as Place, settings))
    this.members = [{ job: leader, outcome: undefined }]
    this.relay = leader.request.mayShare ? new Relay() : undefined
  }

  *run(): Steps<void> {
    const { request } = this.leader
    try {
      yield* this.#prepare()
      yield* request.perform(this)
    } catch (error) {
      if (this.hold) yield* quietly(this.hold.release())
      const isFull = ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '') && !Object(error).committed
      if (isFull && request.whenFull) return yield* request.whenFull(this.targets[0] as Target)
      throw error
    }
    try {
      if (this.hold) yield* this.hold.release()
    } catch (error) {
      throw this.hasChanged ? markCommitted(error) : error
    }
  }

  take(accepts: (job: Job<Work>) => boolean): Member<Work> | undefined {
    const job = this.seat?.take(accepts as (job: Job) => boolean) as Job<Work> | undefined
    return job && this.members[this.members.push({ job, outcome: undefined }) - 1]
  }

  /** Throws to call a commit off. One that holds several calls' changes goes on, whoever aborts. */
  check(): void {
    this.hold?.check()
    if (this.members.length === 1) throwIfAborted(this.members[0]?.job.settings.signal)
  }

  /** Waits for a user's code, which may itself be waiting for a later call. */
  *awaitCallback(running: Promise<void>): Steps<void> {
    this.leader.enter('calling')
    yield running
    this.leader.enter('working')
  }

  /** Answers the first `count` members. Those that did not fail by themselves share the commit's fate. */
  answer(count: number, failure: { error: unknown } | undefined): void {
    const { leader } = this
    const { state } = leader
    if (failure) withPath(failure.error, leader.path, this.targets[0]?.path)
    for (const { job, outcome } of this.members.splice(0, count)) {
      job.answer(outcome && ('error' in outcome || !failure) ? outcome : (failure ?? { value: undefined }))
    }
    // The leader's state goes on standing for the batch.
    if (this.members.length > 0) leader.state = state
    this.hasChanged = false
  }

  *#prepare(): Steps<void> {
    const { leader, targets, seat } = this
    for (const [index, target] of targets.entries()) {
      yield* target.examine()
      yield* assertAllowed(target, (leader.request.files[index] as FileRequest).path)
    }
    for (const target of targets) yield* target.createParents()
    if (leader.lock) {
      leader.enter('locking')
      const wanted = {
        deadline: leader.deadline,
        signal: leader.settings.signal,
        relay: this.relay,
      }
      this.hold = yield* leader.lock.take(targets, wanted, () => {
        leader.enter('blocked')
        seat?.advance()
      })
      const hasWaited = leader.state === 'blocked'
      leader.enter('working')
      if (hasWaited && seat) yield Promise.all(seat.passers())
      if (hasWaited) for (const target of targets) yield* target.examine()
    }
    throwIfAborted(leader.settings.signal)
    if (leader.settings.openEnded) seat?.leave()
  }
}
