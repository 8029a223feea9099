import { execFileSync } from 'node:child_process'
import { lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { acquire, acquireSync, inspect, tryAcquire } from '@x/lock'
import { race } from '@x/lock/testing'
import { describe, expect } from 'vitest'
import { posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { factories, fixture, holder, needs, place } from './support.js'

const names = Object.keys(factories)
const modesOf = (name) => (name === 'advisory' ? ['exclusive'] : ['exclusive', 'shared'])
const pairs = names.flatMap((first) =>
  names.filter((name) => name !== first).map((second) => [first, second]),
)
const snapshot = (dir) =>
  readdirSync(dir).map((name) => {
    const { ino, mode, size } = lstatSync(join(dir, name))
    return { name, ino, mode, size }
  })

describe.each(pairs)('%s, then %s', (first, second) => {
  const check = testWith(...needs[first], ...needs[second])

  check('is refused in every mode, and the holder is not disturbed', async () => {
    const other = holder(first)
    const backend = factories[second]()
    for (const held of modesOf(first)) {
      const { dir, target, path } = place()
      await other.call('take', target, { mode: held })
      // An exclusive holder may make this directory at any time, for its socket.
      const late = held === 'exclusive' && { lockfile: 'data.lock.d', advisory: 'data.lock.owner.d' }[first]
      const look = () => snapshot(dir).filter(({ name }) => name !== late)
      const before = look()
      for (const mode of modesOf(second)) {
        const refusal = { code: 'ELOCKBACKEND', path }
        await expect(acquire(target, { backend, mode })).rejects.toMatchObject(refusal)
        expect(() => acquireSync(target, { backend, mode })).toThrow(expect.objectContaining(refusal))
      }
      expect(look()).toEqual(before)
      await other.call('assertHeld')
      await other.call('release')
    }
  })

  if (first > second) return
  check('never both hold when they start together', async () => {
    const ways = [first, second].flatMap((name) => modesOf(name).map((mode) => ({ name, mode })))
    const { errors, results } = await race({
      module: fixture('first-comer'),
      processes: ways.length,
      trials: 40,
      data: { dir: scratch(), ways },
      during: (racers) => Promise.all(racers.map((racer) => racer.reached('tried'))),
      after: ({ results }) =>
        expect(results.filter(({ value }) => value === 'held').length).toBeLessThanOrEqual(1),
    })
    expect(errors).toEqual([])
    expect(results.filter(({ value }) => !['held', 'busy', 'ELOCKBACKEND'].includes(value))).toEqual([])
    expect(results.some(({ value }) => value === 'held')).toBe(true)
  })
})

const strangers = {
  'a data file': (path) => writeFileSync(path, '# yarn lockfile v1\n'),
  'a long data file': (path) => writeFileSync(path, 'x'.repeat(100_000)),
  'a read-only data file': (path) => writeFileSync(path, '{"version":"4"}\n', { mode: 0o444 }),
  'a lock of a later format': (path) => writeFileSync(path, '{"x-lock":2,"backend":"flock","state":0}\n'),
  'a directory with files': (path) => mkdirSync(join(path, 'inside'), { recursive: true }),
  'a FIFO': (path) => execFileSync('mkfifo', [path]),
  'a dangling symlink': (path) => symlinkSync('nowhere', path),
  'a symlink to an empty file': (path) => {
    writeFileSync(`${path}-real`, '')
    symlinkSync(`${path}-real`, path)
  },
}

describe.each(['flock', 'fcntl', 'advisory'])('%s', (name) => {
  for (const [what, make] of Object.entries(strangers)) {
    testWith(posix, ...needs[name])(`leaves ${what} alone`, async () => {
      const { dir, target, path } = place()
      make(path)
      const look = () => [snapshot(dir), lstatSync(path).isFile() && readFileSync(path, 'utf8')]
      const before = look()
      const backend = factories[name]()
      const refusal = { code: 'ELOCKFOREIGN', path }
      for (const mode of modesOf(name)) {
        await expect(tryAcquire(target, { backend, mode })).rejects.toMatchObject(refusal)
      }
      await expect(inspect(target, { backend })).rejects.toMatchObject(refusal)
      expect(look()).toEqual(before)
    })
  }

  testWith(posix, ...needs[name])("leaves the default backend's unfinished lock file alone", async () => {
    const { dir, target, path } = place()
    writeFileSync(path, '', { mode: 0o444 })
    const before = snapshot(dir)
    await expect(acquire(target, { backend: factories[name]() })).rejects.toMatchObject({
      code: 'ELOCKBACKEND',
    })
    expect(snapshot(dir)).toEqual(before)
  })

  testWith(...needs[name])('is not held up by a dead reader of the default backend', async () => {
    const { dir, target } = place()
    const reader = holder('lockfile')
    await reader.call('take', target, { mode: 'shared' })
    await reader.kill()
    await (await acquire(target, { backend: factories[name](), timeout: 0 })).release()
    expect(readdirSync(dir)).toEqual(name === 'advisory' ? [] : ['data.lock'])
  })

  testWith(...needs[name])('locks a target whose name is as long as a name can be', async () => {
    const target = join(scratch(), 'n'.repeat(255))
    await holder(name).call('take', target)
    expect(await tryAcquire(target, { backend: factories[name]() })).toBeNull()
  })
})

describe.each(names.filter((name) => name !== 'lockfile'))('%s', (name) => {
  testWith(...needs[name])(
    'does not call a lock free that is shared through the default backend',
    async () => {
      const { target } = place()
      await using _ = await acquire(target, { mode: 'shared' })
      const { holders } = await inspect(target, { backend: factories[name]() })
      expect(holders).toMatchObject([{ pid: process.pid, mode: 'shared' }])
    },
  )
})
