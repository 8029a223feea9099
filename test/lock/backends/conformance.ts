import { checkBackend } from '@x/lock/testing'
import { expect } from 'vitest'
import { fixture } from './support.js'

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
