import type { AsyncResource } from 'node:async_hooks'
import { clock, type Place, type Steps } from '@x/core'
import type { Target } from '../commit/target.js'
import type { CommitSettings } from '../options.js'
import type { Batch } from './batch.js'
import { type LockPlan, planLock } from './hold.js'

export interface FileRequest {
  /** Absolute, as the caller spelled it. */
  path: string
  settings: CommitSettings
}

/** What one call asks for. Its lock and signal are those of its first file. */
export interface Request<Work = unknown> {
  files: readonly FileRequest[]
  /** What only `perform` understands. */
  work: Work
  /** Commits a batch that this call leads. Calls share a batch only if they share this function. */
  perform(batch: Batch<Work>): Steps<void>
  /** Without a `lock` in its settings: whether it takes none, or the default. */
  isPlain: boolean
  /** Its commit may be shared with other processes. */
  mayShare?: boolean
  /** Does the work without a lock, where the disk has no room for one. */
  whenFull?(target: Target): Steps<void>
}

/**
 * - resolving: its real paths are being found.
 * - waiting: it is in its files' queues.
 * - started: it is in a batch.
 * - answered.
 */
export type JobState = 'resolving' | 'waiting' | 'started' | 'answered'

export type Outcome = { value: unknown } | { error: unknown }

function commitAlike(a: CommitSettings, b: CommitSettings): boolean {
  return (
    a.mode === b.mode &&
    a.chown === b.chown &&
    a.fsync === b.fsync &&
    a.inPlace === b.inPlace &&
    a.preserve === b.preserve &&
    a.strict === b.strict &&
    a.backup === b.backup &&
    a.keepMode === b.keepMode &&
    a.keepOwner === b.keepOwner &&
    a.chownIfPermitted === b.chownIfPermitted &&
    a.createParents === b.createParents
  )
}

/** One call, from when it is made until it is answered. */
export class Job<Work = unknown> {
  state: JobState = 'resolving'
  readonly madeAt = clock()
  /** Once found, one for each of the request's files. */
  places: Place[] = []
  readonly path: string
  readonly settings: CommitSettings
  /** `undefined` for a plain write. */
  readonly lock: LockPlan | undefined
  readonly deadline: number
  readonly outcome: Promise<Outcome>
  /** Set with the state 'answered'. */
  result: Outcome | undefined
  #answer!: (outcome: Outcome) => void
  /** A callback must see its own caller's AsyncLocalStorage, whichever call leads its batch. */
  readonly context: AsyncResource | undefined

  constructor(
    readonly request: Request<Work>,
    readonly sync: boolean,
  ) {
    ;({ path: this.path, settings: this.settings } = request.files[0] as FileRequest)
    this.lock = planLock(this.settings.lock || !request.isPlain, sync, this.path)
    this.deadline = this.madeAt + (this.lock?.settings.timeout ?? Number.POSITIVE_INFINITY)
    this.outcome = new Promise((resolve) => {
      this.#answer = resolve
    })
    if (!sync) this.context = new (process.getBuiltinModule('node:async_hooks').AsyncResource)('FileCall')
  }

  answer(outcome: Outcome): void {
    this.state = 'answered'
    this.result ??= outcome
    this.#answer(outcome)
  }

  /** Answers a job that has yet to start if its caller has given up, and says so. */
  dropIfAborted(): boolean {
    const signal = this.settings.signal?.aborted ? this.settings.signal : this.lock?.settings.signal
    if (signal?.aborted) this.answer({ error: signal.reason })
    return signal?.aborted ?? false
  }

  isOn(path: string): boolean {
    return this.places.some((place) => place.path === path)
  }

  /** Whether both get their locks from the same place, or both take none. */
  locksLike({ lock }: Job): boolean {
    return this.lock && lock ? this.lock.isSameAs(lock) : this.lock === lock
  }

  /** Whether both need the same files and the same lock. */
  isLike(other: Job): boolean {
    const { places } = other
    return (
      this.locksLike(other) &&
      places.length === this.places.length &&
      places.every(({ path }) => this.isOn(path))
    )
  }

  /** Whether it would take the same lock, and commit the same files in the same way, as `leader`. */
  canJoin(leader: Job): boolean {
    const { files, perform } = this.request
    if (perform !== leader.request.perform || files.length !== leader.places.length) return false
    if (!this.locksLike(leader) || this.lock?.settings.label !== leader.lock?.settings.label) return false
    return files.every(({ path, settings }, index) => {
      const theirs =
        leader.request.files[leader.places.findIndex((place) => place.path === this.places[index]?.path)]
      if (!theirs || (settings.strict && path !== theirs.path)) return false
      return commitAlike(settings, theirs.settings)
    })
  }
}

/** The jobs that are in one state, in the order in which they were added. A job leaves by changing its state. */
export class JobList {
  #jobs: Job[] = []
  #at = 0

  constructor(private readonly state: JobState) {}

  add(job: Job): void {
    this.#jobs.push(job)
  }

  get first(): Job | undefined {
    while (this.#at < this.#jobs.length && this.#jobs[this.#at]?.state !== this.state) this.#at++
    if (this.#at * 2 > this.#jobs.length) {
      this.#jobs = this.#jobs.slice(this.#at)
      this.#at = 0
    }
    return this.#jobs[this.#at]
  }

  /** At most this many. */
  get size(): number {
    return this.#jobs.length - this.#at
  }

  find(matches: (job: Job) => boolean): Job | undefined {
    return this.#jobs.find((job) => job.state === this.state && matches(job))
  }

  get all(): Job[] {
    return this.#jobs.filter((job) => job.state === this.state)
  }
}
