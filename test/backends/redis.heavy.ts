import { acquire } from '@x/lock'
import { redis } from '@x/lock/redis'
import { Cluster } from 'ioredis'
import { createCluster } from 'redis'
import { describe, expect, onTestFinished } from 'vitest'
import { testWith } from '../support/needs.js'
import { eventually } from './postgres-support.js'
import { clients, needsRedis, ownRedis } from './redis-support.js'

describe.each(Object.keys(clients))('with %s', (library) => {
  testWith(needsRedis)('works on a cluster', async () => {
    const own = await ownRedis({ 'cluster-enabled': 'yes', 'cluster-announce-ip': '127.0.0.1' })
    const node = await clients.ioredis(own.url)
    await node.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16383)
    await eventually(() => node.call('CLUSTER', 'INFO')).toContain('cluster_state:ok')
    const member = async () => {
      const client =
        library === 'ioredis' ? new Cluster([own.url]) : await createCluster({ rootNodes: [own] }).connect()
      client.on('error', () => {})
      onTestFinished(() => void client.disconnect())
      return redis({ client, lease: 3_600_000 })
    }
    const backend = await member()
    const lock = await acquire('spread', { backend })
    const next = acquire('spread', { backend: await member() })
    await eventually(async () => (await node.hvals('x-lock:1:spread')).join()).toContain('"channel"')
    await lock.release()
    await (await next).release()
  })
})

testWith(needsRedis)(
  'a failover loses a grant that the replica never saw, and the token tells the two apart',
  async () => {
    const [primary, replica] = [await ownRedis({ 'repl-diskless-sync-delay': 0 }), await ownRedis()]
    const [first, second] = [await clients.ioredis(primary.url), await clients.ioredis(replica.url)]
    await second.replicaof('127.0.0.1', Number(new URL(primary.url).port))
    await eventually(() => second.info('replication')).toContain('master_link_status:up')
    const take = (client, name) => acquire(name, { backend: redis({ client }), token: true, timeout: 0 })
    await using _ = await take(first, 'copied')
    await eventually(() => second.exists('x-lock:1:copied')).toBe(1)
    await expect(take(second, 'other')).rejects.toThrow('READONLY')
    await second.replicaof('NO', 'ONE')
    await expect(take(second, 'copied')).rejects.toMatchObject({ code: 'ELOCKTIMEOUT' })
    await using old = await take(first, 'missed')
    await using successor = await take(second, 'missed')
    expect(successor.token).toBeGreaterThan(old.token)
  },
)
