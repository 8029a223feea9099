// This thread's async calls on one file, in call order. The first leads a batch: it takes the lock, and takes
// along those behind it, so that they share its commit.
import { clock, drive, type Place, runAsync, shared, timers } from '@x/core'
import type { Holder } from '@x/lock'
import { runBatch, type Seat } from './batch.js'
import type { LockPlan } from './hold.js'
import { type Job, JobList } from './job.js'
import { Turn } from './turn.js'

/** How often the waiting calls are looked after. A long queue takes longer over it, and does it less often. */
const REVIEW_MS = 20
const REVIEWED_PER_MS = 200

const queues = (): Map<string, FileQueue> => shared('file queues', () => new Map())

function queueAt({ path }: Place): FileQueue {
  const queue = queues().get(path) ?? new FileQueue(path)
  queues().set(path, queue)
  return queue
}

export function enqueue(job: Job): void {
  job.state = 'waiting'
  const own = job.places.map(queueAt)
  for (const queue of own) queue.waiting.add(job)
  for (const queue of own) queue.advance(job)
}

class FileQueue {
  readonly waiting = new JobList('waiting')
  /** The batches under way, oldest first. All but the first have passed one. */
  turns: Turn[] = []
  #timer: NodeJS.Timeout | undefined

  constructor(private readonly path: string) {}

  /** Starts the next batch, if it may. Call it after every change; `added` says that a new job is the only one. */
  advance(added?: Job): void {
    const job = added && !mayStart(added) ? undefined : this.next()
    if (job) lead(job)
    if (this.waiting.first) {
      this.#timer ??= timers().setTimeout(
        () => this.#review(),
        REVIEW_MS + this.waiting.size / REVIEWED_PER_MS,
      )
      return
    }
    timers().clearTimeout(this.#timer)
    this.#timer = undefined
    if (this.turns.length === 0 && queues().get(this.path) === this) queues().delete(this.path)
  }

  /** The first job that could start, or could if `own` were not there. */
  next(own?: Turn): Job | undefined {
    const { first } = this.waiting
    if (!first || mayStart(first, own)) return first
    const obstacles = this.#obstacles(own)
    if (obstacles.every(({ phase }) => phase === 'working' || phase === 'locking')) return undefined
    const passer = this.waiting.find((job) => mayStart(job, own))
    // Calls that need the same things never pass each other.
    return passer && this.waiting.find((job) => job.isLike(passer))
  }

  admits(job: Job, own: Turn | undefined): boolean {
    const isNext = job === this.waiting.first
    for (const turn of this.turns) if (turn !== own && !turn.mayWaitFor(job, isNext)) return false
    return isNext || this.#obstacles(own).some((turn) => turn.mayWaitFor(job))
  }

  /** What keeps the first job waiting: the oldest batch here, and on a transaction's other files. */
  #obstacles(own: Turn | undefined): Turn[] {
    const linked = new Set<FileQueue>([this])
    for (const queue of linked)
      for (const place of queue.waiting.first?.places ?? []) linked.add(queueAt(place))
    return [...linked].flatMap(({ turns }) => turns.find((turn) => turn !== own) ?? [])
  }

  /** Each waiting call keeps its own signal, timeout and `onWait`, as if it were waiting for the lock. */
  #review(): void {
    this.#timer = undefined
    const isStalled = this.#obstacles(undefined).some((turn) => turn.isStalled)
    let asked: { lock: LockPlan; holders: Promise<Holder[]> } | undefined
    for (const job of this.waiting.all) {
      const { lock, path, places } = job
      if (job.dropIfAborted() || !isStalled || !lock) continue
      const isLate = job.deadline <= clock()
      if (!isLate && !lock.onWait) continue
      if (!asked?.lock.isSameAs(lock)) asked = { lock, holders: lock.holders(path) }
      const fail = (error: unknown): void => job.answer({ error })
      if (isLate) {
        job.state = 'answered'
        runAsync(lock.timeoutError(places, asked.holders)).then(fail, fail)
      } else asked.holders.then(lock.takeOnWait()).catch((error) => job.state === 'waiting' && fail(error))
    }
    this.advance()
  }
}

function mayStart(job: Job, own?: Turn): boolean {
  return job.places.every((place) => queueAt(place).admits(job, own))
}

function lead(leader: Job): void {
  const own = leader.places.map(queueAt)
  const turn = new Turn(leader)
  leader.state = 'started'
  for (const queue of own) queue.turns.push(turn)
  const seat: Seat = {
    take(accepts) {
      // A batch that has been passed takes no more calls, since they came after its passer.
      while (own.every(({ turns }) => turns.at(-1) === turn)) {
        const job = own[0]?.next(turn)
        if (job?.dropIfAborted()) continue
        if (!job?.canJoin(leader) || !accepts(job)) break
        job.state = 'started'
        return job
      }
      return undefined
    },
    enter(phase) {
      turn.enter(phase)
      if (phase === 'blocked' || phase === 'held up') for (const queue of own) queue.advance()
    },
    plainWrites: () =>
      own.flatMap(({ turns }) => turns.flatMap((each) => (each.leader.lock ? [] : each.ended))),
    leave() {
      for (const queue of own) queue.turns = queue.turns.filter((each) => each !== turn)
      turn.end()
      for (const queue of own) queue.advance()
    },
  }
  // Not at once: the calls that were made with this one are still joining the queue.
  void Promise.resolve().then(() => leader.context?.runInAsyncScope(() => drive(runBatch(leader, seat))))
}
