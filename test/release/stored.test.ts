// What each release left behind means the same here. record.js made the fixtures, with that release's own build.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { listReleases, pinDirectory, publishDirectory, rollbackDirectory } from '@x/atomic-file'
import { jsonFile } from '@x/atomic-json'
import { acquire, inspect, tryAcquire, withLock } from '@x/lock'
import { redis } from '@x/lock/redis'
import { restoreScript } from '@x/shell-atomic'
import { describe, expect } from 'vitest'
import { clients, needsRedis, ownRedis } from '../lock/backends/redis-support.js'
import { needs } from '../lock/backends/support.js'
import { posix, procfs, program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { CRASHES, outcomeIn } from './crashes.js'
import { RELEASES } from './released.js'
import { writeTree } from './tree.js'

const require = createRequire(import.meta.url)
const load = (entry) => require(`@x/${entry}`)
const check = testWith(posix)
/** Every lease has run out since then. */
const LONG_AGO = Date.UTC(2020, 0)

function restored(tree, time = LONG_AGO) {
  const dir = scratch()
  writeTree(dir, tree, time)
  return dir
}

describe.each(Object.keys(RELEASES))('what %s stored', (version) => {
  const stored = require(`./stored/${version}.json`)

  for (const kind of ['exclusive', 'shared', 'permit']) {
    check(`${kind}: a lock of another machine holds while its lease lasts, and then gives way`, async () => {
      const fresh = join(restored(stored.locks[kind], Date.now() - 1000), 'f')
      const mode = kind === 'exclusive' ? kind : 'shared'
      expect((await inspect(fresh)).holders).toMatchObject([{ mode, host: 'build-1', label: 'é' }])
      expect(await tryAcquire(fresh)).toBeNull()
      await using reader = await tryAcquire(fresh, { mode: 'shared' })
      expect(reader !== null).toBe(mode === 'shared')
      if (kind === 'permit')
        await expect(tryAcquire(fresh, { permits: 3 })).rejects.toMatchObject({ code: 'ELOCKPERMITS' })

      await using successor = await acquire(join(restored(stored.locks[kind]), 'f'))
      expect(successor.recovered).toBe(true)
    })
  }

  for (const name of ['advisory', 'fcntl']) {
    testWith(posix, ...needs[name])(`${name}: a killed holder's lock is recovered`, async () => {
      const backend = load(`lock/${name}`)[name]()
      await using lock = await acquire(join(restored(stored.locks[name]), 'f'), { backend })
      expect(lock.recovered).toBe(true)
    })
  }

  for (const [name, states] of Object.entries(stored.crashes)) {
    check(`${name}: after a kill at any step, the next writer ends as that release's did`, async () => {
      // Some are undone, and some finished.
      expect(new Set(states.map(({ outcome }) => JSON.stringify(outcome))).size).toBe(2)
      for (const { tree, outcome } of states) {
        const dir = restored(tree)
        await CRASHES[name].next(load, dir)
        expect(outcomeIn(dir), JSON.stringify(tree, null, 2)).toEqual(outcome)
      }
    })
  }

  check('the current release is pinned, replaced and removed', async () => {
    const root = restored(stored.releases)
    const pin = await pinDirectory(root)
    const publish = () => publishDirectory(root, (dir) => fs.writeFileSync(join(dir, 'v'), 'new'))
    await publish()
    expect(fs.readFileSync(join(pin.path, 'v'), 'utf8')).toBe('twö')
    await pin.release()
    await publish()
    expect([fs.existsSync(pin.path), fs.readFileSync(join(root, 'current/v'), 'utf8')]).toEqual([
      false,
      'new',
    ])
  })

  for (const [shell, tree] of Object.entries(stored.snapshots)) {
    // They are of the shells that Linux has.
    testWith(procfs, program(shell))(`${shell}: a snapshot is restored`, () => {
      const script = restoreScript({ shell, path: join(restored(tree), 'snapshot') })
      const input = `${script}\na\necho "$A" /*`
      const env = { PATH: process.env.PATH }
      expect(execFileSync(shell, { input, env, encoding: 'utf8' })).toBe("alias\nit's\né /*\n")
    })
  }

  if (version === '0.1.0') return

  check('releases keep their labels, and a kept one can be rolled back to', async () => {
    const root = restored(stored.releases)
    expect(await listReleases(root)).toMatchObject([
      { label: 'twö', current: true },
      { label: 'one', current: false, kept: true },
    ])
    await rollbackDirectory(root, { to: 'one' })
    expect(fs.readFileSync(join(root, 'current/v'), 'utf8')).toBe('one')
  })

  check('a token follows the stored one, even if that is ahead of the clock', async () => {
    const ahead = JSON.stringify(stored.token).replace(/token\.1\.\d+/, 'token.1.9000000000000000')
    const target = join(restored(JSON.parse(ahead)), 'f')
    expect(await withLock(target, ({ token }) => token, { token: true })).toBe(9000000000000001n)
  })

  check('a backup is restored', async () => {
    const path = join(restored(stored.backup), 'f.json')
    fs.writeFileSync(path, '{"ke')
    await jsonFile(path).restore()
    expect(await jsonFile(path).read()).toEqual({ kept: true })
  })

  testWith(needsRedis)("a Redis hash keeps its holder, its waiter's place and its token", async () => {
    const client = await clients.ioredis((await ownRedis()).url)
    const backend = redis({ client })
    /** Stores the hash, with the leases of entries in these states still running. */
    const store = (...living) => {
      const fields = Object.entries(stored.redis).map(([field, text]) => {
        const expires = living.includes(JSON.parse(text).state) ? Date.now() + 3_600_000 : LONG_AGO
        return [field, text.replace(/"expires":\d+/, `"expires":${expires}`)]
      })
      return client.hset('x-lock:1:f', Object.fromEntries(fields))
    }
    const labels = async () => {
      expect(await tryAcquire('f', { backend })).toBeNull()
      const { holders, waiters } = await inspect('f', { backend })
      return [holders, waiters].map((list) => list.map(({ label }) => label))
    }
    await store('held', 'waiting')
    expect(await labels()).toEqual([['holder'], ['waiter']])
    await store('waiting')
    expect(await labels()).toEqual([['waiter'], []])
    await store()
    await using lock = await acquire('f', { backend, token: true })
    expect(lock.recovered).toBe(true)
    expect(lock.token).toBeGreaterThan(BigInt(stored.redis.token))
  })
})
