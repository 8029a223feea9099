import {
  codeOf,
  euid,
  fs,
  type Io,
  paths,
  runAsync,
  SHARED_DIRECTORY_ADVICE,
  STICKY,
  type Steps,
} from '@x/core'
import { inspect } from '../api.js'
import type { Holder } from '../backend.js'
import { describeHolder, describeHolders } from '../errors.js'
import { LockSide } from '../side/lock-side.js'
import { addressOf, type Invocation } from './arguments.js'
import { print } from './report.js'

/** `x-lock status`. It says "free" only of a lock that the caller could take. */
export async function showStatus({ targets: [target], flags, options }: Invocation): Promise<number> {
  const settings = await options()
  const status = await inspect(target, settings)
  const { key, io } = await addressOf(target, settings)
  const obstacle =
    io && !status.locked ? await runAsync(findObstacle(io, key, settings.backend.name)) : undefined
  if (flags.json) return print(JSON.stringify({ ...status, obstacle }))

  const list = (title: string, holders: Holder[]): string =>
    [title, ...holders.map(describeHolder)].join('\n  ')
  const { holders, waiters } = status
  if (status.locked) print(list(`${target} is held by`, holders))
  else if (obstacle) print(`${target} cannot be locked by you: ${obstacle}`)
  else print(`${target} ${waiters.length > 0 ? 'has no holder at this moment' : 'is free'}`)
  return waiters.length > 0 ? print(list('and awaited by', waiters)) : 0
}

/** What would stop this user from taking a lock that has no holder. */
function* findObstacle(io: Io, key: string, backend: string): Steps<string | undefined> {
  const side = new LockSide(key)
  const readers = yield* side.holders(io, yield* side.list(io, 'reader'))
  if (backend !== 'lockfile' && readers.length > 0)
    return `it is shared through the lockfile backend by ${describeHolders(readers)}.`

  const found = yield* io.lstat(key)
  // A kernel lock's file stays, and only has to be opened.
  if (found && backend === 'flock') return undefined
  if (found && backend === 'fcntl') return refusal(key)
  let directory = paths.dirname(key)
  while (!fs.existsSync(directory) && paths.dirname(directory) !== directory)
    directory = paths.dirname(directory)
  const parent = yield* io.lstat(directory)
  const mayReplace =
    !found || !parent || !(parent.mode & STICKY) || [0, undefined, found.uid, parent.uid].includes(euid())
  return (
    refusal(directory) ??
    (mayReplace ? undefined : `${key} is stale, but another user's. ${SHARED_DIRECTORY_ADVICE}`)
  )
}

function refusal(path: string): string | undefined {
  try {
    fs.accessSync(path, fs.constants.W_OK)
    return undefined
  } catch (error) {
    return `${path} cannot be written (${codeOf(error)}).`
  }
}
