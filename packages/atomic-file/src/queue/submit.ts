// The way in for every writer. A call first finds its real paths, and then joins their queues.
import { badArgument, drive, locate, type Place, paths, type Steps, shared, systemError } from '@x/core'
import { runBatch } from './batch.js'
import { enqueue } from './file-queue.js'
import { Job, JobList, type Outcome, type Request } from './job.js'

/** Gives the call's result once its change is durable. A sync call does not queue. */
export function* submit<Work>(request: Request<Work>, sync: boolean): Steps<unknown> {
  const job = new Job(request, sync) as Job
  for (const { path } of request.files) {
    if (/\/\.{0,2}$/.test(path)) throw systemError('EISDIR', path, "names a directory. Give a file's path.")
  }
  if (sync) {
    for (const { path } of request.files) job.places.push(yield* locate(path, true))
    if (isFit(job)) yield* runBatch(job)
  } else resolveInOrder(job)
  const outcome = job.result ?? ((yield job.outcome) as Outcome)
  if ('error' in outcome) throw outcome.error
  return outcome.value
}

/** Answers a job that cannot go on. */
function isFit(job: Job): boolean {
  const real = job.places.map(({ path }) => path)
  const twice = real.find((path, index) => real.indexOf(path) < index)
  if (twice)
    job.answer({ error: badArgument(`A transaction takes each file once; got ${twice} twice`, twice) })
  return !twice && !job.dropIfAborted()
}

interface Resolving {
  /** By path, without `./`, `../` and doubled slashes: the calls that are finding their real paths. */
  jobs: Map<string, JobList>
  /** By exact path: a search under way, which calls made meanwhile share. */
  searches: Map<string, Promise<Place>>
  found: WeakSet<Job>
}

function resolving(): Resolving {
  return shared('resolving writers', () => ({ jobs: new Map(), searches: new Map(), found: new WeakSet() }))
}

const spellingsOf = (job: Job): string[] => job.request.files.map(({ path }) => paths.normalize(path))

/** A search can take a while, so a call that ends its own waits for the earlier calls on the same path. */
function resolveInOrder(job: Job): void {
  const { jobs, found } = resolving()
  for (const spelling of spellingsOf(job)) {
    if (!jobs.has(spelling)) jobs.set(spelling, new JobList('resolving'))
    jobs.get(spelling)?.add(job)
  }
  Promise.all(job.request.files.map(({ path }) => search(path))).then(
    (places) => {
      job.places.push(...places)
      found.add(job)
      moveOn(spellingsOf(job))
    },
    (error) => {
      job.answer({ error })
      moveOn(spellingsOf(job))
    },
  )
}

function search(path: string): Promise<Place> {
  const { searches } = resolving()
  const place =
    searches.get(path) ?? (async () => drive(locate(path, false)))().finally(() => searches.delete(path))
  searches.set(path, place)
  return place
}

/** Enqueues the calls on these paths that have their places, and no earlier call to wait for. */
function moveOn(spellings: string[]): void {
  const { jobs, found } = resolving()
  for (let spelling = spellings.pop(); spelling !== undefined; spelling = spellings.pop()) {
    const job = jobs.get(spelling)?.first
    if (!job) jobs.delete(spelling)
    if (!job || !found.has(job)) continue
    const all = spellingsOf(job)
    if (all.some((each) => jobs.get(each)?.first !== job)) continue
    if (isFit(job)) enqueue(job)
    spellings.push(...all)
  }
}
