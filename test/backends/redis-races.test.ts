// Each race is run on our backend, and on a naive one that loses it.
import { acquire, inspect, tryAcquire } from '@x/lock'
import { redis } from '@x/lock/redis'
import { describe, expect } from 'vitest'
import { actor } from '../support/actor.js'
import { posix, testWith } from '../support/needs.js'
import { lookThenSet, setIfAbsent } from './fixtures/naive-redis.js'
import { clients, needsRedis, relayTo, sharedRedis } from './redis-support.js'

const server = sharedRedis()
const check = testWith(needsRedis)
const [SHORT, LONG] = [1000, 3_600_000]

let names = 0
const newName = () => `lock ${names++}`
const connect = async (make, lease, { url } = server, library = 'ioredis') =>
  make({ client: await clients[library](url), lease })

describe('two attempts whose commands arrive in step', () => {
  async function granted(make) {
    const name = newName()
    const relay = await relayTo(server)
    const backends = [await connect(make, LONG, relay), await connect(make, LONG, relay)]
    // Nobody hears an answer until the server has given both.
    const answers = []
    relay.onAnswer = (_, pass) => {
      if (answers.push(pass) === 2) for (const each of answers) each()
      else if (answers.length > 2) pass()
    }
    // The server must know the script already, or those answers would only ask for it.
    await (await acquire(newName(), { backend: await connect(make, LONG) })).release()
    const locks = await Promise.all(backends.map((backend) => tryAcquire(name, { backend })))
    for (const lock of locks) await lock?.release()
    return locks.filter(Boolean).length
  }

  check('give one holder', async () => expect(await granted(redis)).toBe(1))
  check('control: GET and then SET gives two', async () => expect(await granted(lookThenSet)).toBe(2))
})

describe('a grant whose answer is lost', () => {
  async function attempt(make, grant, library?, options?) {
    const name = newName()
    const relay = await relayTo(server)
    const backend = await connect(make, LONG, relay, library)
    let grants = 0
    relay.onAnswer = (chunk, pass) => (chunk.includes(grant) && grants++ === 0 ? relay.drop() : pass())
    await using lock = await tryAcquire(name, { backend, ...options })
    expect(grants).toBeGreaterThan(0)
    return lock && (await inspect(name, { backend })).holders
  }

  for (const library of Object.keys(clients)) {
    check(`takes the lock once, with ${library}`, async () => {
      expect(await attempt(redis, '"held"', library, { permits: 2 })).toHaveLength(1)
    })
  }

  check('control: a repeated SET NX is kept out by its own key', async () => {
    expect(await attempt(setIfAbsent, '+OK')).toBeNull()
  })
})

describe('a holder that is paused past its lease', () => {
  const check = testWith(needsRedis, posix)

  async function replaced(make) {
    const [name, paused] = [newName(), await actor()]
    const take = async (x, isOurs, name, url, lease) => {
      const make = isOurs
        ? x.require('@x/lock/redis').redis
        : (await x.load('../backends/fixtures/naive-redis')).setIfAbsent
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
