// What a worker does in the Redis benchmark. Every contender uses ioredis, and one connection for its commands.
import { createRequire } from 'node:module'
import type { Redis } from 'ioredis'
import { now, type Sample } from './tasks.js'

type Lock = (name: string) => Promise<() => Promise<unknown>>

const LEASE_MS = 10_000

async function ours(client: Redis): Promise<Lock> {
  const [{ acquire }, { redis }] = await Promise.all([import('@x/lock'), import('@x/lock/redis')])
  const backend = redis({ client, lease: LEASE_MS })
  return async (name) => (await acquire(name, { backend })).release
}

async function redlock(client: Redis, retryDelay: number): Promise<Lock> {
  const Redlock = createRequire(import.meta.url)('redlock')
  const manager = new Redlock([client], { retryCount: -1, retryDelay, retryJitter: retryDelay })
  return async (name) => {
    const lock = await manager.lock(name, LEASE_MS)
    return () => lock.unlock()
  }
}

async function semaphore(client: Redis, retryInterval: number): Promise<Lock> {
  const { Mutex } = await import('redis-semaphore')
  return async (name) => {
    const mutex = new Mutex(client, name, { lockTimeout: LEASE_MS, acquireTimeout: 60_000, retryInterval })
    await mutex.acquire()
    return () => mutex.release()
  }
}

/** The peers poll, so each is measured at two intervals. */
export const REDIS_CONTENDERS: Record<string, (client: Redis) => Promise<Lock>> = {
  redis: ours,
  'redlock 10 ms': (client) => redlock(client, 10),
  'redlock 1 ms': (client) => redlock(client, 1),
  'redis-semaphore 10 ms': (client) => semaphore(client, 10),
  'redis-semaphore 1 ms': (client) => semaphore(client, 1),
}

let client: Redis | undefined

export const redisTasks = {
  /** Adds one to a counter in Redis, by a read and a write under the lock, until a time on the shared clock. */
  async countInRedis(contender: string, url: string, name: string, until: number): Promise<Sample> {
    client ??= new (await import('ioredis')).Redis(url)
    const lock = await REDIS_CONTENDERS[contender]?.(client)
    const [began, before] = [now(), process.cpuUsage()]
    const latencies: number[] = []
    for (let start = began; lock && start < until; start = now()) {
      const release = await lock(`lock:${name}`)
      await client.set(name, Number(await client.get(name)) + 1)
      await release()
      latencies.push(now() - start)
    }
    const { user, system } = process.cpuUsage(before)
    return { latencies, elapsed: now() - began, cpu: (user + system) / 1000 }
  },

  readInRedis: async (name: string): Promise<number> => Number(await client?.get(name)),
}
