// The way in for every writer. A call first finds its real paths, and then joins their queues.
import { badArgument, drive, locate, type Place, paths, type Steps, shared, systemError } from '@x/core'
import { runBatch } from './batch.js'
import { enqueue } from './file-queue.js'
import { type FileRequest, Job, JobList, type Outcome, type Request } from './job.js'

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
  const { places } = job
  const twice = places.find(
    ({ path }, index) => index > 0 && places.findIndex((each) => each.path === path) < index,
  )?.path
  if (twice)
    job.answer({ error: badArgument(`A transaction takes each file once; got ${twice} twice`, twice) })
  return !twice && !job.dropIfAborted()
}

/** The calls on one path, give or take `./`, `../` and doubled slashes, that are finding their real paths. */
interface Spelling {
  key: string
  jobs: JobList
  /** The latest search. Calls that are made with the very same path while it is under way share it. */
  search: { path: string; place: Promise<Place> } | undefined
}

const spellings = (): Map<string, Spelling> => shared('writers by spelling', () => new Map())

function spellingOf({ path }: FileRequest): Spelling {
  const key = /\/[./]/.test(path) ? paths.normalize(path) : path
  const known = spellings().get(key)
  if (known) return known
  const spelling = { key, jobs: new JobList('resolving'), search: undefined }
  spellings().set(key, spelling)
  return spelling
}

/** A search can take a while, so a call that ends its own waits for the earlier calls on the same path. */
function resolveInOrder(job: Job): void {
  const searches = job.request.files.map((file) => {
    const spelling = spellingOf(file)
    spelling.jobs.add(job)
    if (spelling.search?.path !== file.path)
      spelling.search = { path: file.path, place: find(file.path, spelling) }
    return spelling.search.place
  })
  const found = (places: Place[]): void => {
    job.places = places
    moveOn(job)
  }
  const failed = (error: unknown): void => {
    job.answer({ error })
    moveOn(job)
  }
  if (searches.length > 1) Promise.all(searches).then(found, failed)
  else searches[0]?.then((place) => found([place]), failed)
}

async function find(path: string, spelling: Spelling): Promise<Place> {
  try {
    return await (async () => drive(locate(path, false)))()
  } finally {
    spelling.search = undefined
  }
}

/** Enqueues the calls on this one's paths that have their places, and no earlier call to wait for. */
function moveOn({ request }: Job): void {
  const pending = request.files.map(spellingOf)
  for (let spelling = pending.pop(); spelling; spelling = pending.pop()) {
    const job = spelling.jobs.first
    if (!job) spellings().delete(spelling.key)
    if (!job?.places.length) continue
    const all = job.request.files.length === 1 ? [spelling] : job.request.files.map(spellingOf)
    if (all.some(({ jobs }) => jobs.first !== job)) continue
    if (isFit(job)) enqueue(job)
    pending.push(...all)
  }
}
