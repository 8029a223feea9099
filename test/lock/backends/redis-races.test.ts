// Each race is run on our backend, and on a naive one that loses it.
import { acquire, inspect, tryAcquire } from '@x/lock'
import { redis } from '@x/lock/redis'
import { describe, expect } from 'vitest'
import { testWith } from '../../support/needs.js'
import { lookThenSet, setIfAbsent } from './fixtures/naive-redis.js'
import { clients, LONG, needsRedis, relayTo, sharedRedis } from './redis-support.js'

const server = sharedRedis()
const check = testWith(needsRedis)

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
