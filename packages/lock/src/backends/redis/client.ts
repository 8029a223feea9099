// The differences between node-redis and ioredis. No other file knows which one it has.
import { isObject } from '@x/core'
import { expectFunctions, lazily } from '../dependency.js'
import { SCRIPT } from './script.js'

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

/** The second try serves a server that does not know the script, and a connection that has just dropped. */
export function runScript(client: Client, digest: string, key: string, values: string[]): Promise<unknown> {
  if ('evalSha' in client) {
    const options = { keys: [key], arguments: values }
    return client.evalSha(digest, options).catch(() => client.eval(SCRIPT, options))
  }
  return client.evalsha(digest, 1, key, ...values).catch(() => client.eval(SCRIPT, 1, key, ...values))
}

export function subscribe(client: Client, channel: string, hear: (text: string) => void): Promise<unknown> {
  if ('evalSha' in client) return client.subscribe(channel, hear)
  client.on('message', (_, text = '') => hear(text))
  return client.subscribe(channel)
}

/** A client with the same settings, not yet connected. */
export function duplicate(client: Client): Client {
  if ('evalSha' in client) return client.duplicate()
  return client.duplicate(...(client.isCluster ? [[]] : []), { lazyConnect: true })
}

type NodeRedisModule = { createClient(options: object): Client }
type IoRedisModule = { default: new (url: string, options: object) => Client }

/** Gives a function that makes a client, not yet connected, from whichever library is installed. */
export const loadLibrary = /* @__PURE__ */ lazily<(url: string) => Client>({
  backend: 'redis',
  names: ['redis', 'ioredis'],
  range: 'latest',
  option: 'client',
  instead: 'postgres()',
  adapt(module, name) {
    if (name === 'ioredis') {
      const Redis = expectFunctions<IoRedisModule>(module, 'default').default
      return (url) => new Redis(url, { lazyConnect: true })
    }
    const { createClient } = expectFunctions<NodeRedisModule>(module, 'createClient')
    return (url) => createClient({ url })
  },
})

/** Connects a client of our own, which keeps no process alive. It fails at the first error, and heals later ones. */
export function connect(client: Client): Promise<unknown> {
  if ('evalSha' in client) client.unref?.()
  else client.on('connect', () => client.stream?.unref())
  return new Promise((resolve, reject) => {
    client.on('error', reject)
    client.connect().then(resolve, reject)
  })
}

/** Rejects if the client is closed already. */
export async function disconnect(client: Client): Promise<unknown> {
  return client.destroy ? client.destroy() : client.disconnect()
}
