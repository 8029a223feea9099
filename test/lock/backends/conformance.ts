import { spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkBackend, race } from '@x/lock/testing'
import { expect } from 'vitest'
import { fixture, place, repository } from './support.js'

/** Short leases, since some checks wait them out. */
export const OPTIONS = { lockfile: { lease: 1000 }, advisory: { stale: 2000 }, redis: { lease: 1500 } }

/** How many checks do not apply, and how many cannot be made. A kernel has no lease, and no test revokes a session. */
const LEFT_OUT = {
  lockfile: [0, process.platform === 'win32' ? 3 : 0],
  flock: [0, 1],
  fcntl: [0, 1],
  advisory: [7, 0],
  postgres: [4, 4],
  redis: [1, 0],
}

export async function conforms(BACKEND, env) {
  const BACKEND_OPTIONS = JSON.stringify(OPTIONS[BACKEND] ?? {})
  const report = await checkBackend(fixture('revocable'), { env: { ...env, BACKEND, BACKEND_OPTIONS } })
  const { skipped, notChecked } = report
  expect([skipped.length, notChecked.length], JSON.stringify({ skipped, notChecked })).toEqual(
    LEFT_OUT[BACKEND],
  )
}

export async function stress(BACKEND, way, during, env = {}) {
  const { target: file } = place()
  writeFileSync(file, '0')
  const { results, errors } = await race<number>({
    module: fixture('increment'),
    processes: 5,
    trials: 2,
    data: { file, way, times: 20 },
    env: { ...env, BACKEND, BACKEND_OPTIONS: JSON.stringify(OPTIONS[BACKEND] ?? {}) },
    during,
  })
  expect(errors).toEqual([])
  const acknowledged = results.reduce((sum, { value }) => sum + value, 0)
  return { acknowledged, stored: Number(readFileSync(file, 'utf8')) }
}

/** Kills the first racer that is between its read and its write. */
async function killOne(racers) {
  const first = await Promise.any(racers.map((racer) => racer.reached('read').then(() => racer)))
  await first.kill()
}

/** Defines, by `check`, the tests of one backend at work. */
export function worksFor(BACKEND, check, servers = () => ({})) {
  check('is taken by x-lock --backend', async () => {
    const xLock = (action, ...rest) => [
      process.execPath,
      join(repository, 'packages/lock/bin/x-lock.js'),
      action,
      target,
      '--backend',
      BACKEND,
      ...rest,
    ]
    const status = ([command, ...args]) =>
      spawnSync(command, args, { env: { ...process.env, ...servers() } }).status
    const { target } = place()
    const attempt = xLock('run', '--timeout', '0', '--', process.execPath, '-v')
    const under = (command) => xLock('run', '--', ...command)
    expect([under(attempt), under(xLock('break')), under(xLock('status')), attempt].map(status)).toEqual([
      75, 75, 0, 0,
    ])
  })

  // The fence would hide a lock that fails, so the lock is also tried alone.
  for (const way of ['transformFile', 'withLock']) {
    check(`loses no update through ${way}, while holders are killed`, async () => {
      expect(await stress(BACKEND, way, killOne, servers())).toEqual({ acknowledged: 160, stored: 160 })
    })
  }
}
