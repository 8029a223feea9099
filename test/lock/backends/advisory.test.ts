import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, rmdirSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { acquire, acquireSync, inspect, tryAcquire, withLock } from '@x/lock'
import { advisory } from '@x/lock/advisory'
import { race } from '@x/lock/testing'
import { describe, expect, test } from 'vitest'
import { CONTAINER, actor as driven, until } from '../../support/actor.js'
import { namespaces, posix, procfs, testWith } from '../../support/needs.js'
import { actor, fixture, holder, place, script } from './support.js'

const backend = advisory({ stale: 2000 })
const DAY = 86_400_000

/** proper-lockfile wants its target to exist. */
function existing() {
  const where = place()
  writeFileSync(where.target, '')
  return where
}

function date(path, offset) {
  const time = new Date(Date.now() + offset)
  utimesSync(path, time, time)
}

describe('beside plain proper-lockfile', () => {
  test('each keeps the other out', async () => {
    const { dir, target } = existing()
    const plain = actor('plain', { STALE: '600000' })
    const patient = advisory({ stale: 600_000 })
    await withLock(target, async () => expect(await plain.call('tryTake', target)).toBe(false), { backend })
    expect(await plain.call('tryTake', target)).toBe(true)
    expect(await tryAcquire(target, { backend: patient })).toBeNull()
    expect((await inspect(target, { backend: patient })).holders).toEqual([{ mode: 'exclusive' }])
    const lock = await acquire(target, { backend: patient, onWait: () => plain.call('release') })
    expect(lock.recovered).toBe(false)
    await lock.release()
    expect(readdirSync(dir)).toEqual(['data'])
  })

  test('a holder renews its lock, also one that took it with a sync call', async () => {
    const { target, path } = existing()
    using lock = acquireSync(target, { backend })
    const first = statSync(path).ctimeMs
    await expect.poll(() => statSync(path).ctimeMs, { timeout: 60_000 }).toBeGreaterThan(first + 1500)
    lock.assertHeld()
  })

  test('we recover from its crash', async () => {
    const { target } = existing()
    const plain = actor('plain')
    await plain.call('take', target)
    await plain.kill()
    expect(await withLock(target, (lock) => lock.recovered, { backend })).toBe(true)
  })

  test("it recovers from ours, and the dead holder's record does not cost it the lock", async () => {
    const { dir, target } = existing()
    const [ours, plain] = [holder('advisory', { stale: 2000 }), actor('plain')]
    await ours.call('take', target)
    await ours.kill()
    await plain.call('take', target)
    expect(await tryAcquire(target, { backend: advisory({ stale: 600_000 }) })).toBeNull()
    await plain.call('release')
    expect(readdirSync(dir)).toEqual(['data'])
  })

  for (const [who, start, survives] of [
    ['ours', () => holder('advisory', { stale: 600_000 }), true],
    ['control: a plain one', () => actor('plain', { STALE: '600000' }), false],
  ] as const) {
    test(`${who}, robbed, ${survives ? 'spares' : 'removes'} its successor's lock`, async () => {
      const { target, path } = existing()
      const [first, robber] = [start(), actor('plain')]
      await first.call('take', target)
      date(path, -DAY)
      expect(await robber.call('tryTake', target)).toBe(true)
      await first.call('release')
      expect(existsSync(path)).toBe(survives)
    })
  }

  testWith(posix)('a paused holder that it robs is told, and nothing is thrown', async () => {
    const { target } = existing()
    const [ours, plain] = [holder('advisory', { stale: 2000 }), actor('plain')]
    await ours.call('take', target)
    ours.pause()
    await plain.call('take', target)
    ours.resume()
    expect(await ours.call('lost')).toBe('ELOCKLOST')
    await ours.call('release')
    expect(await ours.call('tryTake', target)).toBe(false)
  })
})

describe('among our own processes', () => {
  async function takeOver(plain, trials, during) {
    const { target, path } = existing()
    const winners = []
    const { errors } = await race({
      module: fixture('takeover'),
      processes: plain ? 2 : 5,
      trials,
      data: { target, plain },
      before() {
        mkdirSync(path)
        date(path, -DAY)
      },
      during,
      after: ({ results }) => winners.push(results.filter(({ value }) => value).length),
    })
    expect(errors).toEqual([])
    return winners
  }

  test('a stale lock goes to exactly one', async () => {
    const allTried = (racers) => Promise.all(racers.map((racer) => racer.reached('tried')))
    expect(await takeOver(false, 100, allTried)).toEqual(Array(100).fill(1))
  })

  test('control: plain proper-lockfile gives it to two', async () => {
    const oneByOne = async (racers) => {
      await Promise.all(racers.map((racer) => racer.reached('judged')))
      racers[0].resume()
      await racers[0].done
    }
    expect(await takeOver(true, 1, oneByOne)).toEqual([2])
  })

  testWith(procfs)('a live holder is not robbed, however old its lock', async () => {
    const { target, path } = place()
    const other = holder('advisory')
    await other.call('take', target, { label: 'slow' })
    other.pause()
    for (const file of [path, `${path}.owner`]) date(file, -DAY)
    expect(await tryAcquire(target, { backend })).toBeNull()
    expect((await inspect(target, { backend })).holders).toMatchObject([{ pid: other.pid, label: 'slow' }])
  })

  testWith(procfs)('a dead holder is replaced without waiting for its lock to go stale', async () => {
    const { dir, target } = place()
    const other = holder('advisory')
    await other.call('take', target)
    await other.kill()
    const options = { backend: advisory({ stale: 600_000 }) }
    expect((await inspect(target, options)).locked).toBe(false)
    expect(await withLock(target, (lock) => lock.recovered, { ...options, timeout: 0 })).toBe(true)
    expect(readdirSync(dir)).toEqual([])
  })

  testWith(procfs)('so is one whose mkdir drops the sticky bit, as on macOS and Deno', async () => {
    const { target, path } = place()
    const { signal } = script(`
      import fs from 'node:fs'
      import { acquire } from '@x/lock'
      import { advisory } from '@x/lock/advisory'
      const { mkdirSync } = fs
      fs.mkdirSync = (path, mode) => mkdirSync(path, mode & 0o777)
      const lock = await acquire(${JSON.stringify(target)}, { backend: advisory() })
      lock.assertHeld()
      process.kill(process.pid, 'SIGKILL')`)
    expect([signal, existsSync(path)]).toEqual(['SIGKILL', true])
    const options = { backend: advisory({ stale: 600_000 }), timeout: 0 }
    expect(await withLock(target, (lock) => lock.recovered, options)).toBe(true)
  })

  testWith(namespaces)('so is one in another container, once it has held the lock for a while', async () => {
    const { target, path } = place()
    const other = await driven({ prefix: CONTAINER })
    await other.run(async (x, target) => {
      await x.lock.acquire(target, { backend: x.require('@x/lock/advisory').advisory({ stale: 600_000 }) })
    }, target)
    await until(
      () =>
        existsSync(`${path}.owner.d`) &&
        readdirSync(`${path}.owner.d`).some((name) => name.startsWith('socket.')),
    )
    const options = { backend: advisory({ stale: 600_000 }) }
    expect((await inspect(target, options)).locked).toBe(true)
    await other.kill()
    await until(async () => !(await inspect(target, options)).locked)
    expect(await withLock(target, (lock) => lock.recovered, options)).toBe(true)
  })

  test('a removed lock aborts the signal, fails assertHeld, and fails withLock', async () => {
    const { dir, target, path } = place()
    const lost = { code: 'ELOCKLOST', path }
    const watched = await acquire(target, { backend })
    rmdirSync(path)
    await once(watched.signal, 'abort')
    expect(watched.signal.reason).toMatchObject(lost)
    await watched.release()
    const checked = await acquire(target, { backend })
    rmdirSync(path)
    expect((await inspect(target, { backend })).locked).toBe(true)
    expect(() => checked.assertHeld()).toThrow(expect.objectContaining(lost))
    await checked.release()
    await expect(withLock(target, () => rmdirSync(path), { backend })).rejects.toMatchObject(lost)
    expect(readdirSync(dir)).toEqual([])
  })

  test('a lock dated tomorrow is honoured while it is renewed, and then expires', async () => {
    const { target, path } = place()
    mkdirSync(path)
    date(path, DAY)
    const renewedAt = statSync(path).ctimeMs
    await withLock(target, () => expect(Date.now() - renewedAt).toBeGreaterThan(2000), { backend })
  })

  test('an exit releases the lock', () => {
    const { dir, target } = place()
    const { status } = script(`
      import { acquire } from '@x/lock'
      import { advisory } from '@x/lock/advisory'
      await acquire(${JSON.stringify(target)}, { backend: advisory() })
      process.exit(4)`)
    expect([status, readdirSync(dir)]).toEqual([4, []])
  })
})

test('what it cannot do is refused', async () => {
  for (const options of [{ mode: 'shared' as const }, { permits: 2 }]) {
    await expect(acquire(place().target, { backend, ...options })).rejects.toMatchObject({
      code: 'ELOCKBACKEND',
    })
  }
  expect(() => advisory({ stale: 1999 })).toThrow('Option "stale" must be an integer from 2000')
  expect(() => advisory({ update: 6000 })).toThrow(
    'Option "update" must be an integer from 1000 to 5000; got 6000',
  )
  expect(() => advisory({ retries: 3 } as never)).toThrow('Unknown option "retries"')
})
