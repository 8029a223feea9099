import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { Redis } from 'ioredis'
import { createClient } from 'redis'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import { installable } from '../support/needs.js'
import { redisBin, startRedis } from '../support/redis.js'

export const needsRedis = installable('Redis', redisBin !== undefined, 'apt-get install redis-server')

/** One server for a file's tests, where Redis is installed. */
export function sharedRedis() {
  const server = {} as Awaited<ReturnType<typeof startRedis>>
  beforeAll(async () => void (redisBin && Object.assign(server, await startRedis())))
  afterAll(() => server.stop?.())
  return server
}

export async function ownRedis(settings = {}) {
  const server = await startRedis(settings)
  onTestFinished(() => server.stop())
  return server
}

/** A connected client of each library, as an application would make it. It is closed when the test ends. */
export const clients = {
  async 'node-redis'(url, options = {}) {
    const client = createClient({ url, socket: { reconnectStrategy: 20 }, ...options }).on('error', () => {})
    onTestFinished(() => void (client.isOpen && client.destroy()))
    return client.connect()
  },
  async ioredis(url, options = {}) {
    const client = new Redis(url, { retryStrategy: () => 20, ...options }).on('error', () => {})
    onTestFinished(() => client.disconnect())
    await once(client, 'ready')
    return client
  },
}

/** Stands for the network between a client and the server. */
export async function relayTo({ url }) {
  const sockets = new Set()
  const relay = {
    url: '',
    /** Decides what becomes of each chunk. */
    onAnswer: (_chunk, pass) => pass(),
    onCommand: (_chunk, pass) => pass(),
    drop() {
      for (const socket of sockets) socket.destroy()
    },
  }
  const listener = createServer((near) => {
    const far = connect(Number(new URL(url).port), '127.0.0.1')
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}))
    near
      .on('data', (chunk) => relay.onCommand(String(chunk), () => far.write(chunk)))
      .on('close', () => far.end())
    far
      .on('data', (chunk) => relay.onAnswer(String(chunk), () => near.write(chunk)))
      .on('close', () => near.end())
  })
  await once(listener.listen(0, '127.0.0.1'), 'listening')
  relay.url = `redis://127.0.0.1:${listener.address().port}`
  onTestFinished(() => {
    relay.drop()
    listener.close()
  })
  return relay
}
