import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { acquire } from '@x/lock'
import { scratch } from './scratch.js'

export function newList(dir = scratch()) {
  const path = join(dir, 'list.json')
  writeFileSync(path, '[]')
  return path
}

export const listIn = (path) => JSON.parse(readFileSync(path, 'utf8'))

/** Runs in an actor: adds `id` to the list, having called `x.during` if there is one. */
export const add = (x, path, id, options) =>
  x.json[options?.sync ? 'mutateSync' : 'mutate'](
    path,
    (list) => {
      list.push(id)
      x.during?.()
    },
    { fsync: options?.fsync, lock: { onWait: () => x.say('waiting'), timeout: options?.timeout } },
  )

/**
 * Lines these calls up behind a holder, in order, and then frees the lock. Each is `[actor, function,
 * ...arguments]`, and says 'waiting' once it waits. Gives a promise of `{ value }` or `{ error }` for each.
 */
export async function lineUp(path, calls) {
  const lock = await acquire(path)
  const ends = []
  for (const [actor, ...call] of calls) {
    const end = actor.run(...call).then(
      (value) => ({ value }),
      (error) => ({ error }),
    )
    ends.push(end)
    await Promise.race([actor.heard('waiting').catch(() => {}), end])
  }
  await lock.release()
  return ends
}
