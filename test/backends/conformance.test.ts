import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkBackend, race } from '@x/lock/testing'
import { describe, expect, test } from 'vitest'
import { failure } from '../support/actor.js'
import { testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { fixture, needs, place, repository, sharedServer } from './support.js'

const server = sharedServer()

async function stress(BACKEND, way, during?) {
  const { target: file } = place()
  writeFileSync(file, '0')
  const { results, errors } = await race<number>({
    module: fixture('increment'),
    processes: 5,
    trials: 2,
    data: { file, way, times: 20 },
    env: { ...server.env, BACKEND },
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

const unsupported = { lockfile: 0, flock: 0, fcntl: 0, advisory: 3, postgres: 2 }

describe.each(Object.keys(needs))('%s', (BACKEND) => {
  const check = testWith(...needs[BACKEND])

  check('passes checkBackend', async () => {
    const directory = scratch()
    const report = await checkBackend(fixture('backend'), { directory, env: { ...server.env, BACKEND } })
    expect(report.skipped).toHaveLength(unsupported[BACKEND])
    expect(report.passed).toHaveLength(15 - unsupported[BACKEND])
    expect(readdirSync(directory)).toEqual([])
  })

  if (['flock', 'fcntl', 'advisory'].includes(BACKEND)) {
    check('passes checkBackend by the route that it takes on a network disk', async () => {
      const env = { BACKEND, BACKEND_OPTIONS: BACKEND === 'advisory' ? '{"stale":2000}' : '{}' }
      const report = await checkBackend(fixture('remote'), { env })
      expect(report.passed).toHaveLength(15 - unsupported[BACKEND])
    })
  }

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
      spawnSync(command, args, { env: { ...process.env, ...server.env } }).status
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

// These mostly wait for checks to run out of time.
test.concurrent.each([
  ['always grants', 'admits one holder'],
  ['never frees a dead holder', "gives a killed holder's lock to one waiter"],
  ['takes shared for exclusive', 'admits shared holders together, and never beside an exclusive one'],
  ['lets sharers past a writer', 'admits shared holders together, and never beside an exclusive one'],
  ['keeps the process alive', 'keeps no process alive, and frees its lock when it ends'],
  ['shows no holders', 'shows who holds the lock'],
])('checkBackend fails a backend that %s', async (FAULT, check) => {
  const error = await failure(checkBackend(fixture('broken'), { env: { FAULT }, timeout: 5000 }))
  expect(error.code).toBe('EBACKENDCHECK')
  expect(error.failures.map((failure) => failure.check)).toContain(check)
  expect(error.message).toContain(`- ${check}: `)
  expect(error.passed).toContain('grants a free lock, and frees it on release')
})

test('checkBackend says so when the module gives no backend', async () => {
  await expect(checkBackend(fixture('broken'))).rejects.toThrow('as its default export')
  await expect(checkBackend(fixture('missing'))).rejects.toMatchObject({ code: 'ERR_MODULE_NOT_FOUND' })
  await expect(checkBackend(7 as never)).rejects.toThrow('module must be a path or a file: URL; got 7')
})
