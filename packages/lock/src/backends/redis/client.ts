// The differences between node-redis and ioredis. No other file knows which one it has.
import { isObject } from '@x/core'
import { expectFunctions, lazily } from '../dependency.js'
import { ignore } from '../patience.js'

/** A client or cluster of node-redis (`redis`) or of `ioredis`. */
export interface RedisClient {
  duplicate(...options: never[]): unknown
}

interface Common {
  on(event: string, listener: (...values: string[]) => void): unknown
  connect(): Promise<unknown>
  /** node-redis 5 and later; its Sentinel client has no other. */
  destroy?(): unknown
  disconnect(): unknown
}

interface NodeRedis extends Common {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>
  evalSha: NodeRedis['eval']
  subscribe(channel: string, listener: (message: string) => void): Promise<unknown>
  duplicate(): NodeRedis
  unref?(): void
}

interface IoRedis extends Common {
  eval(script: string, keyCount: number, ...values: string[]): Promise<unknown>
  evalsha: IoRedis['eval']
  subscribe(channel: string): Promise<unknown>
  duplicate(...options: object[]): IoRedis
  readonly isCluster?: boolean
  readonly stream?: { unref(): void }
}

export type Client = NodeRedis | IoRedis

export function isClient(value: unknown): value is Client {
  if (!isObject(value) || typeof value.duplicate !== 'function') return false
  return typeof (value.evalSha ?? value.evalsha) === 'function'
}

export function runDigest(client: Client, digest: string, key: string, values: string[]): Promise<unknown> {
  return 'evalSha' in client
    ? client.evalSha(digest, { keys: [key], arguments: values })
    : client.evalsha(digest, 1, key, ...values)
}

export function runSource(client: Client, source: string, key: string, values: string[]): Promise<unknown> {
  return 'evalSha' in client
    ? client.eval(source, { keys: [key], arguments: values })
    : client.eval(source, 1, key, ...values)
}

export function subscribe(
  client: Client,
  channel: string,
  hear: (message: string) => void,
): Promise<unknown> {
  if ('evalSha' in client) return client.subscribe(channel, hear)
  client.on('message', (_, message = '') => hear(message))
  return client.subscribe(channel)
}

/** A client with the same settings, not yet connected. */
export function duplicate(client: Client): Client {
  if ('evalSha' in client) return client.duplicate()
  return client.duplicate(...(client.isCluster ? [[]] : []), { lazyConnect: true })
}

const library = /* @__PURE__ */ lazily<(url: string) => Client>({
  backend: 'redis',
  names: ['redis', 'ioredis'],
  range: 'latest',
  option: 'client',
  instead: 'postgres()',
  adapt(module, name) {
    if (name === 'ioredis') {
      const Redis = expectFunctions<{ default: new (url: string, options: object) => Client }>(
        module,
        'default',
      )
      return (url) => new Redis.default(url, { lazyConnect: true })
    }
    const { createClient } = expectFunctions<{ createClient(options: object): Client }>(
      module,
      'createClient',
    )
    return (url) => createClient({ url })
  },
})

/** A client from whichever library is installed, not yet connected. `key` is for the errors. */
export function create(url: string, key: string): Client {
  return library(key)(url)
}

/** Connects a client of our own, which keeps no process alive. It fails at the first error, and heals later ones. */
export function connect(client: Client): Promise<unknown> {
  if ('evalSha' in client) client.unref?.()
  else client.on('connect', () => client.stream?.unref())
  return new Promise((resolve, reject) => {
    client.on('error', reject)
    client.connect().then(resolve, reject)
  })
}

export function disconnect(client: Client): void {
  try {
    Promise.resolve(client.destroy ? client.destroy() : client.disconnect()).catch(ignore)
  } catch {}
}
