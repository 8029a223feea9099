// Replicas, clusters and Sentinels deliver an announcement to listeners that the lock's server does not count.
// The control is version 0.2, which took a count of none for a dead waiter.
import * as lock from '@x/lock'
import { redis } from '@x/lock/redis'
import { Cluster } from 'ioredis'
import { createCluster, createSentinel } from 'redis'
import { describe, expect, onTestFinished } from 'vitest'
import { releaseTest, version } from '../../release/versions.js'
import { actor } from '../../support/actor.js'
import { testWith } from '../../support/needs.js'
import { eventually } from './postgres-support.js'
import { clients, entriesOf, LONG, listening, ownRedis, relayTo, SERVERS } from './redis-support.js'
import { holder } from './support.js'

const host = '127.0.0.1'
const { acquire, tryAcquire } = lock

/** Stands for a process of that version. */
function user(name, options) {
  const old = name === 'old' && version('old')
  const backend = (old ? old.load('lock/redis').redis : redis)({ lease: LONG, ...options })
  return (target) => (old ? old.load('lock') : lock).acquire(target, { backend, timeout: Infinity })
}

/** How many callers can hold the lock at once, of the one that was granted it and a newcomer. */
async function holdersBeside(granted, name, client) {
  await using _ = await granted
  await using second = await tryAcquire(name, { backend: redis({ client }) })
  return second ? 2 : 1
}

/** Who releases, who waits, and how many then hold. */
const MEETINGS = [
  ['current', 'current', 1],
  ['old', 'current', 1],
  ['current', 'old', 1],
  ['old', 'old', 2],
] as const

describe.each(SERVERS)('$kind', ({ program, need }) => {
  const check = testWith(need)

  async function node(settings = {}) {
    const server = await ownRedis({ 'repl-diskless-sync-delay': 0, ...settings }, program)
    const admin = await clients.ioredis(server.url)
    // No user may ask where a key lives, so the script cannot tell a cluster from a single server.
    await admin.call('ACL', 'SETUSER', 'default', '-cluster|keyslot')
    return { ...server, admin }
  }

  async function replicated() {
    const [primary, replica] = [await node(), await node()]
    await replica.admin.replicaof(host, primary.port)
    await eventually(() => primary.admin.info('replication')).toContain('state=online')
    // Its address leads to whichever is the primary, as a name in the DNS would.
    const address = await relayTo(primary)
    async function failOver() {
      await primary.admin.call('FAILOVER')
      await eventually(() => primary.admin.info('replication')).toMatch(/link_status:up.*no-failover/s)
      address.port = replica.port
    }
    return { primary, replica, url: address.url, failOver }
  }

  /** Three primaries. Gives a function that connects a client. */
  async function cluster() {
    const nodes = []
    for (const slots of [
      [0, 5460],
      [5461, 10922],
      [10923, 16383],
    ]) {
      const each = await node({ 'cluster-enabled': 'yes', 'cluster-announce-ip': host })
      await each.admin.call('CLUSTER', 'ADDSLOTSRANGE', ...slots)
      const [, bus] = await each.admin.config('GET', 'cluster-port')
      for (const { admin } of nodes) await admin.call('CLUSTER', 'MEET', host, each.port, bus)
      nodes.push(each)
    }
    for (const { admin } of nodes)
      await eventually(() => admin.call('CLUSTER', 'INFO')).toContain('cluster_state:ok')
    return async (library) => {
      const client =
        library === 'ioredis'
          ? new Cluster([nodes[0].url])
          : await createCluster({ rootNodes: [{ url: nodes[0].url }] }).connect()
      onTestFinished(() => void client.disconnect())
      return client.on('error', () => {})
    }
  }

  async function onCluster(library, releaser, waiter) {
    const member = await cluster()
    const admin = await member('ioredis')
    const [first, next] = [
      user(releaser, { client: await member(library) }),
      user(waiter, { client: await member(library) }),
    ]
    const counts = []
    // One name for each node, so that the waiter listens elsewhere for some.
    for (const name of ['{b}', '{c}', '{a}']) {
      const held = await first(name)
      const granted = next(name)
      await listening(admin, name)
      await held.release()
      counts.push(await holdersBeside(granted, name, admin))
    }
    return Math.max(...counts)
  }

  for (const [releaser, waiter, holders] of MEETINGS) {
    const meeting = releaser === 'current' && waiter === 'current' ? check : releaseTest(need)
    const title = `${holders > 1 ? 'control: ' : ''}from ${releaser} to ${waiter} gives ${holders}`

    meeting(`after a planned failover, ${title}`, async () => {
      const { primary, replica, url, failOver } = await replicated()
      const reconnectOnError = ({ message }) => message.includes('READONLY') && 2
      const connect = async () => ({ client: await clients.ioredis(url, { reconnectOnError }) })
      const held = await user(releaser, await connect())('job')
      const granted = user(waiter, await connect())('job')
      await listening(primary.admin, 'job')
      await failOver()
      await held.release()
      expect(await holdersBeside(granted, 'job', replica.admin)).toBe(holders)
    })

    meeting(`on a cluster, ${title}`, async () => {
      expect(await onCluster('ioredis', releaser, waiter)).toBe(holders)
    })
  }

  check('on a cluster, node-redis gives one holder', async () => {
    expect(await onCluster('node-redis', 'current', 'current')).toBe(1)
  })

  check('with a URL, locks follow a failover, and waiters left on the replica keep their order', async () => {
    const { replica, url, failOver } = await replicated()
    // Each lease makes a backend of its own.
    const [first, ...others] = [0, 1, 2].map((index) => user('current', { url, lease: LONG - index }))
    const held = await first('job')
    const pass = (name) => Promise.all(others.map(async (take) => (await take(name)).release()))
    const waits = pass('job')
    await listening(replica.admin, 'job', 2)
    // Another wait keeps each one's listener open on the old primary.
    const other = await first('other')
    const lasting = pass('other')
    await listening(replica.admin, 'other', 2)
    await failOver()
    await held.release()
    await waits
    expect(held.signal.aborted).toBe(false)

    const again = await first('job')
    const turns = []
    for (const [index, take] of others.entries()) {
      turns.push(take('job'))
      await listening(replica.admin, 'job', index + 1)
    }
    await again.release()
    expect(await entriesOf(replica.admin, 'job')).toHaveLength(2)
    for (const turn of turns) await (await turn).release()
    await other.release()
    await lasting
  })

  check(
    'a failover loses a grant that the replica never saw, and the token tells the two apart',
    async () => {
      const { primary, replica } = await replicated()
      const take = ({ admin }, name) =>
        acquire(name, { backend: redis({ client: admin }), token: true, timeout: 0 })
      await using _ = await take(primary, 'copied')
      await eventually(() => replica.admin.exists('x-lock:1:copied')).toBe(1)
      await expect(take(replica, 'other')).rejects.toThrow('READONLY')
      await replica.admin.replicaof('NO', 'ONE')
      await expect(take(replica, 'copied')).rejects.toMatchObject({ code: 'ELOCKTIMEOUT' })
      await using old = await take(primary, 'missed')
      await using successor = await take(replica, 'missed')
      expect(successor.token).toBeGreaterThan(old.token)
    },
  )

  check('a killed waiter is passed over at once, by a user with few rights and with a replica', async () => {
    const { primary } = await replicated()
    const { admin } = primary
    const rights = ['~x-lock:1:*', '&x-lock:1:*', '+@connection', '+@scripting', '+@hash']
    await admin.call(
      'ACL',
      'SETUSER',
      'app',
      'on',
      '>pw',
      ...rights,
      '+exists',
      '+time',
      '+publish',
      '+subscribe',
    )
    const url = primary.url.replace('//', '//app:pw@')
    const held = await user('current', { url })('job')
    const killed = holder('redis', { lease: LONG }, { REDIS_URL: url })
    killed.call('take', 'job').catch(() => {})
    await listening(admin, 'job')
    await killed.kill()
    await eventually(() => admin.pubsub('CHANNELS')).toEqual([])
    await held.release()
    expect(await entriesOf(admin, 'job')).toEqual([])
  })

  describe('behind a Sentinel', () => {
    async function watched() {
      const { primary, replica } = await replicated()
      const { url, port } = await ownRedis({}, program, `sentinel monitor main ${host} ${primary.port} 1\n`)
      const sentinel = await clients.ioredis(url)
      return { primary, replica, sentinel, nodes: [{ host, port }] }
    }

    check('a lock passes to one waiter after a failover, with either library', async () => {
      const { primary, replica, sentinel, nodes } = await watched()
      const nodeRedis = createSentinel({ name: 'main', sentinelRootNodes: nodes }).on('error', () => {})
      onTestFinished(() => nodeRedis.destroy())
      const both = [
        await nodeRedis.connect(),
        await clients.ioredis(undefined, { name: 'main', sentinels: nodes, failoverDetector: true }),
      ]
      // An announcement is lost while a client moves its subscription, and a renewal then finds the grant.
      const [one, other] = both.map((client) => user('current', { client, lease: 120_000 }))
      const held = [await one('a'), await other('b')]
      const granted = { a: other('a'), b: one('b') }
      for (const name of ['a', 'b']) await listening(replica.admin, name)
      await eventually(() => sentinel.call('SENTINEL', 'FAILOVER', 'main').catch(String)).toBe('OK')
      await eventually(() => primary.admin.info('replication').catch(String)).toContain('link_status:up')
      for (const each of held) await each.release()
      for (const name of ['a', 'b']) expect(await holdersBeside(granted[name], name, replica.admin)).toBe(1)
    })

    for (const library of Object.keys(clients)) {
      check(`a process that has waited ends once it closes its ${library} client`, async () => {
        const { primary, nodes } = await watched()
        const child = await actor()
        const held = await user('current', { client: primary.admin })('job')
        const done = child.run(
          async (x, isIoredis, nodes) => {
            const client = isIoredis
              ? new (x.require('ioredis').Redis)({ name: 'main', sentinels: nodes })
              : await x.require('redis').createSentinel({ name: 'main', sentinelRootNodes: nodes }).connect()
            const backend = x.require('@x/lock/redis').redis({ client })
            // This wait is over before its second connection is open.
            await x.outcomeOf(() => x.lock.acquire('job', { backend, timeout: 1 }))
            await x.lock.withLock('job', () => {}, { backend, timeout: Infinity })
            await (isIoredis ? client.quit() : client.close())
          },
          library === 'ioredis',
          nodes,
        )
        await listening(primary.admin, 'job')
        await held.release()
        await done
        child.disconnect()
        expect(await child.exited).toEqual([0, null])
      })
    }
  })
})
