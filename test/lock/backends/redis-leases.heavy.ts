// What takes a lease, or a restart of the server, to show. Each race is also run on a naive backend that loses it.
import { acquire, inspect, tryAcquire, withLock } from '@x/lock'
import { redis } from '@x/lock/redis'
import { describe, expect } from 'vitest'
import { actor } from '../../support/actor.js'
import { posix, testWith } from '../../support/needs.js'
import { setIfAbsent } from './fixtures/naive-redis.js'
import { clients, LONG, needsRedis, ownRedis, relayTo, SHORT, sharedRedis } from './redis-support.js'
import { holder } from './support.js'

const server = sharedRedis()
const check = testWith(needsRedis)

let names = 0
const newName = () => `lock ${names++}`
const connect = async (make, lease, { url } = server) => make({ client: await clients.ioredis(url), lease })

describe('a holder that is paused past its lease', () => {
  const check = testWith(needsRedis, posix)

  async function replaced(make) {
    const [name, paused] = [newName(), await actor()]
    const take = async (x, isOurs, name, url, lease) => {
      const make = isOurs
        ? x.require('@x/lock/redis').redis
        : (await x.load('../lock/backends/fixtures/naive-redis')).setIfAbsent
      const client = new (x.require('ioredis').Redis)(url)
      x.held = await x.lock.acquire(name, { backend: make({ client, lease }) })
    }
    await paused.run(take, make === redis, name, server.url, SHORT)
    await paused.stop()
    await using successor = await acquire(name, { backend: await connect(make, LONG) })
    paused.resume()
    const { code } = await paused.run((x) => x.outcomeOf(() => x.held.assertHeld()))
    await paused.run((x) => x.held.release())
    await using third = await tryAcquire(name, { backend: await connect(make, LONG) })
    return { recovered: successor.recovered, code, isSuccessorRobbed: third !== null }
  }

  check('is replaced, is told, and spares its successor', async () => {
    expect(await replaced(redis)).toEqual({ recovered: true, code: 'ELOCKLOST', isSuccessorRobbed: false })
  })

  check("control: a plain DEL frees its successor's lock", async () => {
    expect(await replaced(setIfAbsent)).toMatchObject({ code: 'ok', isSuccessorRobbed: true })
  })
})

describe('a holder that is cut off', () => {
  /** Gives the first holder's `assertHeld`, once a second has got in. */
  async function overtaken(make) {
    const name = newName()
    const relay = await relayTo(server)
    const lock = await acquire(name, { backend: await connect(make, SHORT, relay) })
    relay.onCommand = () => {}
    await using _ = await acquire(name, { backend: await connect(make, LONG) })
    return () => lock.assertHeld()
  }

  check('gives up before another gets in', async () => {
    expect(await overtaken(redis)).toThrow('could not be renewed in time')
  })

  check('control: with only an expiry, both believe that they hold', async () => {
    expect(await overtaken(setIfAbsent)).not.toThrow()
  })
})

check('a forced break removes a holder that has stopped renewing, and no other', async () => {
  const name = newName()
  const [backend, killed] = [await connect(redis, LONG), holder('redis', { lease: 4 * SHORT }, server.env)]
  await using _ = await acquire(name, {
    backend: await connect(redis, 4 * SHORT),
    mode: 'shared',
    label: 'alive',
  })
  await killed.call('take', name, { mode: 'shared' })
  await killed.kill()
  expect(await backend.forceBreak({ key: name })).toBe(true)
  expect((await inspect(name, { backend })).holders).toMatchObject([{ label: 'alive' }])
})

check('a lock outlives a restart of a server that saves every write', async () => {
  const own = await ownRedis({ appendonly: 'yes', appendfsync: 'always' })
  const backend = await connect(redis, LONG, own)
  await withLock(
    'saved',
    async () => {
      await own.restart()
      expect(await tryAcquire('saved', { backend: await connect(redis, LONG, own) })).toBeNull()
    },
    { backend },
  )
})

check('a connection of our own keeps no process alive, even once the server has gone', async () => {
  const own = await ownRedis()
  const child = await actor()
  await child.run(async (x, url) => {
    await x.lock.acquire('own', { backend: x.require('@x/lock/redis').redis({ url, lease: 3_600_000 }) })
  }, own.url)
  await own.restart(async () => {
    child.disconnect()
    expect(await child.exited).toEqual([0, null])
  })
})
