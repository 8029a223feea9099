// This thread's async calls on one file, in call order. The first leads a batch: it takes the lock, and takes
// along those behind it, so that they share its commit.
import { clock, drive, runAsync, shared, timers } from '@x/core'
import { runBatch, type Seat } from './batch.js'
import { type Job, JobList } from './job.js'

/** How often the waiting calls are looked after. A shorter pause is the queue at work, and uses up no timeout. */
const REVIEW_MS = 20
/**
 * A batch that has waited this long for a lock or a callback may be waiting for a call behind it, so one is
 * let past. If that needs the lock too, the lock keeps the two in order.
 */
const PASS_AFTER_MS = 500

const queues = (): Map<string, FileQueue> => shared('file queues', () => new Map())

const queuesOf = (job: Job): FileQueue[] => job.places.flatMap(({ path }) => queues().get(path) ?? [])

const needsNoLock = (job: Job): boolean => job.lock?.isInside ?? true

export function enqueue(job: Job): void {
  job.enter('waiting')
  for (const { path } of job.places) {
    if (!queues().has(path)) queues().set(path, new FileQueue(path))
    queues().get(path)?.add(job)
  }
  for (const queue of queuesOf(job)) queue.advance()
}

class FileQueue {
  readonly #waiting = new JobList('waiting')
  /** Those of them that the lock's holder may be waiting for. */
  readonly #lockless = new JobList('waiting')
  /** The leaders of the batches under way, oldest first, each with its end. All but the first have passed one. */
  readonly leaders = new Map<Job, Promise<void>>()
  #timer: NodeJS.Timeout | undefined

  constructor(private readonly path: string) {}

  add(job: Job): void {
    this.#waiting.add(job)
    if (needsNoLock(job)) this.#lockless.add(job)
  }

  /** Starts the next batch, if it may. Call it after every change. */
  advance(): void {
    for (const job of [this.#waiting.first, this.#lockless.first]) {
      if (job?.state === 'waiting' && queuesOf(job).every((queue) => queue.admits(job))) lead(job)
    }
    if (this.#waiting.first) {
      this.#timer ??= timers().setTimeout(() => this.#review(), REVIEW_MS)
      return
    }
    timers().clearTimeout(this.#timer)
    this.#timer = undefined
    if (this.leaders.size === 0 && queues().get(this.path) === this) queues().delete(this.path)
  }

  admits(job: Job): boolean {
    if (job !== this.#waiting.first && (job !== this.#lockless.first || this.leaders.size === 0)) return false
    return [...this.leaders.keys()].every(({ state, since }) => {
      if (state === 'blocked' && needsNoLock(job)) return true
      return (state === 'blocked' || state === 'calling') && clock() - since > PASS_AFTER_MS
    })
  }

  /** The job that `leader` could take along. None once a later leader has passed it. */
  nextFor(leader: Job): Job | undefined {
    if ([...this.leaders.keys()].at(-1) !== leader) return undefined
    return (this.leaders.size > 1 && needsNoLock(leader) ? this.#lockless : this.#waiting).first
  }

  /** Each waiting call keeps its own signal, timeout and `onWait`, as if it were waiting for the lock. */
  #review(): void {
    this.#timer = undefined
    const isStalled = [...this.leaders.keys()].some(
      ({ state, since }) => state !== 'working' && clock() - since >= REVIEW_MS / 2,
    )
    for (const job of this.#waiting.all) {
      if (job.dropIfAborted() || !isStalled || !job.lock) continue
      const { lock } = job
      const { onWait } = lock
      const fail = (error: unknown): void => job.answer({ error })
      if (job.deadline <= clock()) {
        job.enter('answered')
        runAsync(lock.timeoutError(job.places)).then(fail, fail)
      } else if (onWait) {
        lock.onWait = undefined
        lock
          .holders(job.path)
          .then(onWait)
          .catch((error) => job.state === 'waiting' && fail(error))
      }
    }
    this.advance()
  }
}

function lead(leader: Job): void {
  const own = queuesOf(leader)
  let end = (): void => {}
  const ended = new Promise<void>((resolve) => {
    end = resolve
  })
  leader.enter('working')
  for (const queue of own) queue.leaders.set(leader, ended)
  const advance = (): void => {
    for (const queue of own) queue.advance()
  }
  const seat: Seat = {
    take(accepts) {
      for (;;) {
        const job = own[0]?.nextFor(leader)
        if (!job || own.some((queue) => queue.nextFor(leader) !== job)) return undefined
        if (job.dropIfAborted()) continue
        if (!job.canJoin(leader) || !accepts(job)) return undefined
        job.state = 'joined'
        return job
      }
    },
    passers: () =>
      own.flatMap(({ leaders }) =>
        [...leaders]
          .filter(([job]) => job !== leader && job.state === 'working' && needsNoLock(job))
          .map(([, end]) => end),
      ),
    advance,
    leave() {
      for (const queue of own) queue.leaders.delete(leader)
      end()
      advance()
    },
  }
  void leader.inContext(() => void drive(runBatch(leader, seat)))
}
