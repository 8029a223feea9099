import { spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { race } from '@x/lock/testing'
import { describe, expect, test } from 'vitest'
import { testWith } from '../../support/needs.js'
import { conforms, OPTIONS } from './conformance.js'
import { needsRedis, sharedRedis } from './redis-support.js'
import { fixture, needs as otherNeeds, place, repository, sharedServer } from './support.js'

const [postgres, redis] = [sharedServer(), sharedRedis()]
const servers = () => ({ ...postgres.env, ...redis.env })
const needs = { ...otherNeeds, redis: [needsRedis] }

async function stress(BACKEND, way, during?) {
  const { target: file } = place()
  writeFileSync(file, '0')
  const { results, errors } = await race<number>({
    module: fixture('increment'),
    processes: 5,
    trials: 2,
    data: { file, way, times: 20 },
    env: { ...servers(), BACKEND, BACKEND_OPTIONS: JSON.stringify(OPTIONS[BACKEND] ?? {}) },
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

// The heavy suite has the other backends.
test('checkBackend passes lockfile', () => conforms('lockfile', {}))

describe.each(Object.keys(needs))('%s', (BACKEND) => {
  const check = testWith(...needs[BACKEND])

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
      expect(await stress(BACKEND, way, killOne)).toEqual({ acknowledged: 160, stored: 160 })
    })
  }
})

test('control: without a lock the same stress loses updates', async () => {
  const allRead = (racers) => Promise.all(racers.map((racer) => racer.reached('read')))
  const { acknowledged, stored } = await stress('lockfile', 'bare', allRead)
  expect(stored).toBeLessThan(acknowledged)
})
