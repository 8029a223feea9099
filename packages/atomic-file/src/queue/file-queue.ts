// This thread's async calls on one file, in call order. The first leads a batch: it takes the lock, and takes
// along those behind it, so that they share its commit.
import { clock, drive, type Place, runAsync, shared, timers } from '@x/core'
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

function queueAt({ path }: Place): FileQueue {
  const queue = queues().get(path) ?? new FileQueue(path)
  queues().set(path, queue)
  return queue
}

const needsNoLock = (job: Job): boolean => job.lock?.isInside ?? true

export function enqueue(job: Job): void {
  job.enter('waiting')
  const own = job.places.map(queueAt)
  for (const queue of own) queue.add(job)
  for (const queue of own) queue.advance()
}

interface Running {
  leader: Job
  ended: Promise<void>
}

class FileQueue {
  readonly #waiting = new JobList('waiting')
  /** Those of them that the lock's holder may be waiting for. */
  readonly #lockless = new JobList('waiting')
  /** The batches under way, oldest first. All but the first have passed one. */
  running: Running[] = []
  #timer: NodeJS.Timeout | undefined

  constructor(private readonly path: string) {}

  add(job: Job): void {
    this.#waiting.add(job)
    if (needsNoLock(job)) this.#lockless.add(job)
  }

  /** Starts the next batch, if it may. Call it after every change. */
  advance(): void {
    this.#tryToStart(this.#waiting.first)
    this.#tryToStart(this.#lockless.first)
    if (this.#waiting.first) {
      this.#timer ??= timers().setTimeout(() => this.#review(), REVIEW_MS)
      return
    }
    timers().clearTimeout(this.#timer)
    this.#timer = undefined
    if (this.running.length === 0 && queues().get(this.path) === this) queues().delete(this.path)
  }

  admits(job: Job): boolean {
    if (job !== this.#waiting.first && (job !== this.#lockless.first || this.running.length === 0))
      return false
    return this.running.every(({ leader: { state, since } }) => {
      if (state === 'blocked' && needsNoLock(job)) return true
      return (state === 'blocked' || state === 'calling') && clock() - since > PASS_AFTER_MS
    })
  }

  /** The job that `leader` could take along. None once a later leader has passed it. */
  nextFor(leader: Job): Job | undefined {
    if (this.running.at(-1)?.leader !== leader) return undefined
    return (this.running.length > 1 && needsNoLock(leader) ? this.#lockless : this.#waiting).first
  }

  #tryToStart(job: Job | undefined): void {
    if (job && this.admits(job) && job.places.every((place) => queueAt(place).admits(job))) lead(job)
  }

  /** Each waiting call keeps its own signal, timeout and `onWait`, as if it were waiting for the lock. */
  #review(): void {
    this.#timer = undefined
    const isStalled = this.running.some(
      ({ leader: { state, since } }) => state !== 'working' && clock() - since >= REVIEW_MS / 2,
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
  const own = leader.places.map(queueAt)
  let end = (): void => {}
  const ended = new Promise<void>((resolve) => {
    end = resolve
  })
  leader.enter('working')
  for (const queue of own) queue.running.push({ leader, ended })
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
      own
        .flatMap(({ running }) => running)
        .filter(({ leader: other }) => other !== leader && other.state === 'working' && needsNoLock(other))
        .map(({ ended }) => ended),
    advance,
    leave() {
      for (const queue of own) queue.running = queue.running.filter((each) => each.leader !== leader)
      end()
      advance()
    },
  }
  // Not at once: the calls that were made with this one are still joining the queue.
  void Promise.resolve().then(() => leader.context?.runInAsyncScope(() => drive(runBatch(leader, seat))))
}
