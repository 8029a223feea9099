import { once } from 'node:events'
import { hostname } from 'node:os'
import { inspect as show } from 'node:util'
import { acquire, inspect, tryAcquire, withLock } from '@x/lock'
import { redis } from '@x/lock/redis'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { failure } from '../../support/actor.js'
import { testWith } from '../../support/needs.js'
import { eventually } from './postgres-support.js'
import {
  clients,
  entriesOf,
  LONG,
  listening,
  needsRedis,
  ownRedis,
  relayTo,
  SHORT,
  sharedRedis,
} from './redis-support.js'
import { holder, script } from './support.js'

const server = sharedRedis()
const check = testWith(needsRedis)

let names = 0
const newName = () => `lock ${names++}`
const admin = (url = server.url) => clients.ioredis(url)
const other = (lease) => holder('redis', { lease }, server.env)
const queued = (name, backend, count) =>
  eventually(async () => (await backend.waiters({ key: name })).length).toBe(count)
const aborted = ({ signal }) => (signal.aborted ? Promise.resolve() : once(signal, 'abort'))

describe.each(Object.keys(clients))('with %s', (library) => {
  /** Each has a client of its own, and so stands for another process. */
  const backendOf = async (lease = LONG, url = server.url) =>
    redis({ client: await clients[library](url), lease })

  check('serves waiters in order, sharers together, and leaves no key', async () => {
    const name = `${newName()} '"]] {é} *`
    const backend = await backendOf()
    const first = await acquire(name, { backend, label: 'é "\n\ud800' })
    const modes = ['exclusive', 'shared', 'shared', 'exclusive', 'shared'] as const
    const turns = []
    for (const [index, mode] of modes.entries()) {
      turns.push(acquire(name, { backend: await backendOf(), mode, label: String(index) }))
      await queued(name, backend, index + 1)
    }
    const who = { pid: process.pid, host: hostname(), since: expect.any(Date) }
    const holders = async () => (await inspect(name, { backend })).holders
    expect(await holders()).toEqual([{ ...who, mode: 'exclusive', label: 'é "\n\ud800' }])
    expect(await backend.waiters({ key: name })).toEqual(
      modes.map((mode, index) => ({ ...who, mode, label: String(index) })),
    )
    await first.release()
    for (const group of [[0], [1, 2], [3], [4]]) {
      const locks = await Promise.all(group.map((index) => turns[index]))
      expect((await holders()).map(({ label }) => Number(label))).toEqual(group)
      if (group[0] !== 4) expect(await tryAcquire(name, { backend, mode: 'shared' })).toBeNull()
      for (const lock of locks) await lock.release()
    }
    expect(await (await admin()).exists(`x-lock:1:${name}`)).toBe(0)
  })

  check('a holder and a waiter carry on when their connections drop', async () => {
    const name = newName()
    const relay = await relayTo(server)
    const [backend, waiter] = [await backendOf(4 * SHORT, relay.url), await backendOf(4 * SHORT, relay.url)]
    const lock = await acquire(name, { backend })
    const next = acquire(name, { backend: waiter })
    await queued(name, backend, 1)
    relay.drop()
    await lock.assertHeld()
    await lock.release()
    expect(lock.signal.aborted).toBe(false)
    await (await next).release()
  })

  check('a waiter carries on when its second connection drops as it opens', async () => {
    const name = newName()
    const relay = await relayTo(server)
    const lock = await acquire(name, { backend: await backendOf() })
    let subscriptions = 0
    relay.onCommand = (chunk, pass) =>
      /subscribe/i.test(chunk) && subscriptions++ === 0 ? relay.drop() : pass()
    const next = acquire(name, { backend: await backendOf(LONG, relay.url) })
    await eventually(() => subscriptions).toBeGreaterThan(1)
    await lock.release()
    await (await next).release()
  })

  check('after a restart that loses the data, the holder is told, and tokens still grow', async () => {
    const own = await ownRedis()
    const [backend, waiter] = [await backendOf(LONG, own.url), await backendOf(4 * SHORT, own.url)]
    const lock = await acquire('restart', { backend, token: true })
    const next = acquire('restart', { backend: waiter, token: true })
    await queued('restart', backend, 1)
    await own.restart()
    await using successor = await next
    expect(successor.token).toBeGreaterThan(lock.token)
    await expect(lock.assertHeld()).rejects.toMatchObject({ code: 'ELOCKLOST' })
    await lock.release()
    await successor.assertHeld()
  })

  check('a refusal names its cause, and no password', async () => {
    const own = await ownRedis()
    await (await admin(own.url)).call(
      'ACL',
      'SETUSER',
      'deaf',
      'on',
      '>s3cret',
      '~*',
      '+@all',
      'resetchannels',
    )
    const url = own.url.replace('//', '//deaf:s3cret@')
    await using _ = await acquire('acl', { backend: await backendOf(LONG, own.url) })
    const backend = await backendOf(LONG, url)
    const error = await failure(acquire('acl', { backend }))
    expect(error).toMatchObject({ code: 'ELOCKBACKEND', message: expect.stringContaining('NOPERM') })
    expect(show(error, { depth: 9 })).not.toContain('s3cret')
    await queued('acl', backend, 0)
  })

  check('lets the process end once its client is closed, with a lock held that it waited for', async () => {
    const make =
      library === 'ioredis'
        ? `new (await import('ioredis')).Redis(url)`
        : `await (await import('redis')).createClient({ url }).connect()`
    const { status, stdout } = script(`
      import { acquire } from '@x/lock'
      import { redis } from '@x/lock/redis'
      const url = '${server.url}', name = '${newName()}', client = ${make}
      const first = await acquire(name, { backend: redis({ url }) })
      await acquire(name, { backend: redis({ client }), onWait: () => setTimeout(first.release, 100) })
      await client.quit()
      console.log('done')`)
    expect([status, stdout]).toEqual([0, 'done\n'])
  })
})

const backendOf = async (lease = LONG, url = server.url) => redis({ client: await admin(url), lease })

check(
  'a waiter sends nothing while it waits, and a timeout or an abort takes it out of the queue',
  async () => {
    const name = newName()
    const relay = await relayTo(server)
    const [backend, waiter] = [await backendOf(), await backendOf(LONG, relay.url)]
    await using _ = await acquire(name, { backend })
    let commands = 0
    relay.onCommand = (chunk, pass) => {
      if (chunk.includes('\r\nwait\r\n')) commands++
      pass()
    }
    expect(await failure(acquire(name, { backend: waiter, timeout: 500 }))).toMatchObject({
      code: 'ELOCKTIMEOUT',
      holders: [{ pid: process.pid }],
    })
    expect(commands).toBeLessThanOrEqual(2)
    await queued(name, backend, 0)
    const controller = new AbortController()
    const waiting = failure(acquire(name, { backend: waiter, signal: controller.signal }))
    await queued(name, backend, 1)
    controller.abort('enough')
    expect(await waiting).toBe('enough')
    await queued(name, backend, 0)
  },
)

check('permits are counted across clients, and another number is refused', async () => {
  const name = newName()
  const [backend, second] = [await backendOf(), await backendOf()]
  const one = await acquire(name, { backend, permits: 2 })
  await using _ = await acquire(name, { backend: second, permits: 2 })
  expect(await tryAcquire(name, { backend, permits: 2 })).toBeNull()
  expect(await tryAcquire(name, { backend })).toBeNull()
  await expect(acquire(name, { backend, permits: 3 })).rejects.toMatchObject({ code: 'ELOCKPERMITS' })
  const next = acquire(name, { backend: second, permits: 2 })
  await queued(name, backend, 1)
  await one.release()
  await (await next).release()
})

check('a downgrade lets in the sharers at the front, and no writer', async () => {
  const name = newName()
  const backend = await backendOf()
  const lock = await acquire(name, { backend })
  const reader = acquire(name, { backend: await backendOf(), mode: 'shared' })
  await queued(name, backend, 1)
  const writer = acquire(name, { backend: await backendOf() })
  await queued(name, backend, 2)
  await lock.downgrade()
  await (await reader).release()
  expect((await inspect(name, { backend })).holders).toMatchObject([{ mode: 'shared' }])
  await lock.release()
  await (await writer).release()
})

check('a token grows even if the clock is behind the last one', async () => {
  const name = newName()
  await (await admin()).hset(`x-lock:1:${name}`, 'token', '9000000000000000')
  const token = async () => withLock(name, (lock) => lock.token, { backend: await backendOf(), token: true })
  expect([await token(), await token()]).toEqual([9000000000000001n, 9000000000000002n])
})

check('a removed key fails assertHeld, aborts the signal, and fails withLock', async () => {
  const name = newName()
  const [client, backend] = [await admin(), await backendOf()]
  const remove = () => client.del(`x-lock:1:${name}`)
  const lost = { code: 'ELOCKLOST', message: expect.stringContaining('Redis no longer has it') }
  await using checked = await acquire(name, { backend })
  await remove()
  await expect(checked.assertHeld()).rejects.toMatchObject(lost)
  await using watched = await acquire(name, { backend: await backendOf(SHORT) })
  await remove()
  await aborted(watched)
  await expect(withLock(name, remove, { backend: await backendOf() })).rejects.toMatchObject(lost)
})

check('a killed waiter holds nobody up', async () => {
  const name = newName()
  const [client, backend, killed] = [await admin(), await backendOf(), other(LONG)]
  const lock = await acquire(name, { backend })
  killed.call('take', name).catch(() => {})
  await listening(client, name)
  const { channel } = (await entriesOf(client, name)).find((entry) => entry.channel)
  const next = acquire(name, { backend: await backendOf() })
  await queued(name, backend, 2)
  await killed.kill()
  await eventually(() => client.pubsub('CHANNELS')).not.toContain(channel)
  await lock.release()
  await using successor = await next
  expect(successor.recovered).toBe(false)
})

for (const [what, stale] of [
  ['about an entry that has since expired', { place: '1', saved: true }],
  ['that does not say that the grant was saved', {}],
]) {
  check(`an announcement ${what} grants nothing`, async () => {
    const name = newName()
    const [client, backend, controller] = [await admin(), await backendOf(), new AbortController()]
    await using _ = await acquire(name, { backend })
    const waiting = failure(acquire(name, { backend: await backendOf(), signal: controller.signal }))
    await listening(client, name)
    const entry = async () => (await entriesOf(client, name)).find(({ channel }) => channel)
    const before = await entry()
    // A waiter that is not taken in asks again, which renews its entry.
    await eventually(async () => {
      await client.publish(before.channel, JSON.stringify({ ...before, state: 'held', ...stale }))
      return (await entry()).expires
    }).toBeGreaterThan(before.expires)
    controller.abort('still waiting')
    expect(await waiting).toBe('still waiting')
  })
}

for (const caller of ['an attempt', 'a waiter']) {
  check(`a grant that reaches ${caller} late lasts until its first renewal`, async () => {
    const name = newName()
    const relay = await relayTo(server)
    const [backend, late] = [await backendOf(), await backendOf(LONG, relay.url)]
    const first = caller === 'a waiter' ? await acquire(name, { backend }) : undefined
    const { uptime } = process
    let leasesGone = 0
    const clock = vi.spyOn(process, 'uptime').mockImplementation(() => uptime() + (leasesGone * LONG) / 1000)
    onTestFinished(() => clock.mockRestore())
    relay.onAnswer = (chunk, pass) => {
      if (chunk.includes('"held"')) leasesGone ||= 0.8
      pass()
    }
    const taking = acquire(name, { backend: late, timeout: Infinity })
    if (first) await queued(name, backend, 1).then(() => first.release())
    await using lock = await taking
    expect(leasesGone).toBe(0.8)
    leasesGone += 0.25
    await lock.assertHeld()
  })
}

check('a server that is down is ELOCKBACKEND, and is used once it is back', async () => {
  const own = await ownRedis()
  const backend = redis({ url: own.url.replace('//', '//:s3cret@') })
  const plain = redis({ url: own.url })
  await own.restart(async () => {
    for (const each of [backend, plain]) {
      const error = await failure(tryAcquire('down', { backend: each }))
      expect(error).toMatchObject({ code: 'ELOCKBACKEND', cause: { code: 'ECONNREFUSED' } })
      expect(show(error, { depth: 9 })).not.toContain('s3cret')
    }
  })
  expect(await withLock('down', () => 'up', { backend: plain })).toBe('up')
})

test('bad options are refused, and no URL is quoted', () => {
  const url = 'redis://:s3cret/@host'
  for (const options of [url, { client: url }, { url }, { url: 's3cret' }]) {
    expect(() => redis(options as never)).toThrow(/^(?!.*s3cret)/)
  }
  expect(() => redis({ client: {} as never })).toThrow('Option "client" must be a client or cluster')
  expect(() => redis({ url: 'redis://host', lease: 99 })).toThrow(
    'Option "lease" must be an integer from 100',
  )
  expect(redis({ url: 'redis://host' })).toBe(redis({ url: 'redis://host' }))
})
