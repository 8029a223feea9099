import { type Session, transact } from '@x/atomic-file/internal'
import { runSync, type Steps } from '@x/core'
import type { Change } from './changes.js'
import { bytesIfChanged, sourceOf } from './formats/json/draft.js'
import { commitSettings, type Settings } from './options.js'
import { removal } from './queue/batch.js'
import { Job } from './queue/job.js'
import { enqueue } from './queue/queue.js'

/** Applies a change, or for `null` deletes the file, after this thread's earlier async calls on it. */
export function commit<T>(settings: Settings, change: Change<T> | null): Promise<T> {
  const job = new Job(settings, change)
  enqueue(job)
  return job.answer as Promise<T>
}

export function commitSync<T>(settings: Settings, change: Change<T> | null): T {
  return runSync(
    transact([settings.path], commitSettings(settings), true, (session) => alone(session, settings, change)),
  )
}

function* alone<T>(session: Session, settings: Settings, change: Change<T> | null): Steps<T> {
  if (!change) return (yield* removal(session)) as T
  const [bytes] = yield* session.read()
  const source = sourceOf(bytes, settings)
  const [next, result] = yield* change(source, session, true)
  yield* session.finish([bytesIfChanged(source, next)])
  return result
}
