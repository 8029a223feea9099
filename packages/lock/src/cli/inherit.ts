// For `x-lock run --reentrant`: lets the processes that the command starts join the hold.
import { tmpdir } from 'node:os'
import { fs, inside, self } from '@x/core'
import type { Handle } from '../acquire/handle.js'
import { HOLDS_VARIABLE, type InheritedHold, inheritedHolds, OPEN, turnPath } from '../acquire/reentry.js'
import { acquire } from '../api.js'
import type { Options } from './arguments.js'

/**
 * Runs `work` with the variable that tells of the hold. Afterwards it waits for every turn, so that the lock
 * outlasts a process that has joined, and takes the offer back while it has them, so that no other can join.
 */
export async function offerHold<T>(
  handle: Handle,
  { backend, permits, signal }: Options,
  work: (variables: Record<string, string>) => Promise<T>,
): Promise<T> {
  const directory = fs.realpathSync(fs.mkdtempSync(inside(tmpdir(), 'x-lock-')))
  const { mode, token } = handle
  const keys = [...new Set(handle.holds.map(({ key }) => key))]
  const hold: InheritedHold = {
    backend: backend.name,
    keys,
    mode,
    permits,
    token: token?.toString(),
    owner: self().token,
    directory,
  }
  const withdraw = (): void => fs.rmSync(inside(directory, OPEN), { force: true })
  try {
    fs.writeFileSync(inside(directory, OPEN), '')
    handle.signal.addEventListener('abort', withdraw)
    const result = await work({
      [HOLDS_VARIABLE]: JSON.stringify({ 'x-lock': 1, holds: [hold, ...inheritedHolds()] }),
    })
    // In the order in which joined calls take them.
    const turns = []
    for (const index of keys.keys())
      turns.push(await acquire('turn', { lockPath: turnPath(directory, index), timeout: Infinity, signal }))
    withdraw()
    for (const turn of turns) await turn.release()
    return result
  } finally {
    withdraw()
    fs.rmSync(directory, { recursive: true, force: true, maxRetries: 5 })
  }
}
