import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { Redis } from 'ioredis'
import { createClient } from 'redis'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import { installable } from '../../support/needs.js'
import { redisBin, startRedis, valkeyBin } from '../../support/redis.js'
import { eventually } from './postgres-support.js'

export const needsRedis = installable('Redis', redisBin !== undefined, 'apt-get install redis-server')

/** Each kind of server, as its program and what a test of it needs. */
export const SERVERS = [
  { kind: 'Redis', program: redisBin, need: needsRedis },
  {
    kind: 'Valkey',
    program: valkeyBin,
    need: installable('Valkey', valkeyBin !== undefined, "put conda-forge's valkey-server in PATH"),
  },
]

/** No renewal comes within a test, so whatever happens is announced. */
export const LONG = 3_600_000
export const SHORT = 1000

/** One server for a file's tests, where Redis is installed. */
export function sharedRedis() {
  const server = {} as Awaited<ReturnType<typeof startRedis>>
  beforeAll(async () => void (redisBin && Object.assign(server, await startRedis())))
  afterAll(() => server.stop?.())
  return server
}

export async function ownRedis(...args: Parameters<typeof startRedis>) {
  const server = await startRedis(...args)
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

/** The entries of a lock, as this client's server stores them. */
export const entriesOf = async (client, name) =>
  Object.entries(await client.hgetall(`x-lock:1:${name}`)).flatMap(([field, text]) =>
    field.startsWith('entry:') ? JSON.parse(text) : [],
  )

/** Resolves once this many of a lock's waiters have told the server where they listen. */
export const listening = (client, name, count = 1) =>
  eventually(async () =>
    (await entriesOf(client, name)).filter(({ state, channel }) => state === 'waiting' && channel),
  ).toHaveLength(count)

/** Stands for the network between a client and the server. */
export async function relayTo({ port }) {
  const sockets = new Set()
  const relay = {
    url: '',
    /** Where new connections lead. */
    port,
    /** Decides what becomes of each chunk. */
    onAnswer: (_chunk, pass) => pass(),
    onCommand: (_chunk, pass) => pass(),
    drop() {
      for (const socket of sockets) socket.destroy()
    },
  }
  const listener = createServer((near) => {
    const far = connect(relay.port, '127.0.0.1')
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
