import { codeOf, type Place, quietly, type Steps } from '@x/core'
import { Relay } from '@x/lock/internal'
import { markCommitted, withPath } from '../commit/errors.js'
import { assertAllowed, assertLikePlainWrite } from '../commit/refusals.js'
import { Target } from '../commit/target.js'
import { withDescriptors } from './descriptors.js'
import type { Hold } from './hold.js'
import type { FileRequest, Job, Outcome } from './job.js'
import { throwIfAborted } from './signals.js'
import type { Phase } from './turn.js'

/** A leader's place in its files' queues. A sync call has none. */
export interface Seat {
  /** Takes the next call along, if it can share the commit and `accepts` agrees. */
  take(accepts: (job: Job) => boolean): Job | undefined
  enter(phase: Phase): void
  /** The ends of the plain writes that passed this batch while it waited, and are still at work. */
  plainWrites(): Promise<void>[]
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
    // A baton does not say which file it is for, so the lock must be this file's alone.
    this.relay = leader.request.mayShare && !leader.lock?.settings.lockPath ? new Relay() : undefined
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

  /** Call it behind the fence, before any call's own work. */
  *begin(): Steps<void> {
    for (const [index, target] of this.targets.entries()) {
      if (target.settings.strict) yield* assertLikePlainWrite(target, this.#spelling(index))
    }
    this.hasBegun = true
  }

  take(accepts: (job: Job<Work>) => boolean): Member<Work> | undefined {
    const job = this.seat?.take(accepts as (job: Job) => boolean) as Job<Work> | undefined
    return job && this.members[this.members.push({ job, outcome: undefined }) - 1]
  }

  /** Throws to call a commit off. One that holds several calls' changes goes on, whoever aborts. */
  check(): void {
    this.hold?.check()
    const standing = this.members.filter(({ outcome }) => !(outcome && 'error' in outcome))
    if (standing.length === 1) throwIfAborted(standing[0]?.job.settings.signal)
  }

  /** Waits for a user's code, which may itself be waiting for a later call. */
  *awaitCallback(running: Promise<void>): Steps<void> {
    this.seat?.enter('calling')
    yield running
    this.seat?.enter('working')
  }

  /** Answers the first `count` members. Those that did not fail by themselves share the commit's fate. */
  answer(count: number, failure: { error: unknown } | undefined): void {
    if (failure) withPath(failure.error, this.leader.path, this.targets[0]?.path)
    for (const { job, outcome } of this.members.splice(0, count)) {
      job.answer(outcome && ('error' in outcome || !failure) ? outcome : (failure ?? { value: undefined }))
    }
    this.hasChanged = false
  }

  #spelling(index: number): string {
    return (this.leader.request.files[index] as FileRequest).path
  }

  *#prepare(): Steps<void> {
    const { leader, targets, seat } = this
    for (const [index, target] of targets.entries()) {
      yield* assertAllowed(target, this.#spelling(index))
      yield* target.examine()
    }
    for (const target of targets) yield* target.createParents()
    if (leader.lock) {
      seat?.enter('locking')
      const wanted = { deadline: leader.deadline, signal: leader.settings.signal, relay: this.relay }
      let hasWaited = false
      this.hold = yield* leader.lock.take(targets, wanted, (isOwn) => {
        hasWaited = true
        seat?.enter(isOwn ? 'held up' : 'blocked')
      })
      seat?.enter('working')
      if (hasWaited && seat) yield Promise.all(seat.plainWrites())
      if (hasWaited) for (const target of targets) yield* target.examine()
    }
    throwIfAborted(leader.settings.signal)
    if (leader.settings.openEnded) seat?.leave()
  }
}
