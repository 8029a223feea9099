import {
  anInteger,
  badArgument,
  checkOptions,
  DEFAULT_LEASE_MS,
  isObject,
  type Rule,
  variable,
} from '@x/core'
import type { Backend } from '../../backend.js'
import { reuse } from '../reuse.js'
import { type Client, isClient, type RedisClient } from './client.js'
import { Entry } from './entry.js'
import { evictSilent, list } from './inspect.js'
import { Server } from './server.js'
import { attempt, wait } from './take.js'

export interface RedisOptions {
  /** A node-redis or ioredis client, which you connect and close. */
  client?: RedisClient | undefined
  /** In place of `client`: a `redis://` or `rediss://` URL, `REDIS_URL` by default. Needs `redis` or `ioredis`. */
  url?: string | undefined
  /** How long a holder or a waiter may stay silent before it is removed, in ms. 10,000 by default. */
  lease?: number | undefined
}

const RULES: Record<keyof RedisOptions, Rule> = {
  client: ['a client or cluster of node-redis 4 or later, or of ioredis', isClient],
  url: ['a string', (value) => typeof value === 'string'],
  lease: /* @__PURE__ */ anInteger(100, 3_600_000),
}

/** Locks in Redis or Valkey, for processes on many hosts. The target is a name. */
export function redis(options?: RedisOptions): Backend {
  const source = sourceOf(options)
  const lease = options?.lease ?? DEFAULT_LEASE_MS
  const [client, url] = typeof source === 'string' ? [undefined, source] : [source, undefined]
  return reuse(client, ['redis', url, lease], () => backendOn(new Server(source, lease)))
}

/** Checks the options. No error here quotes a string, as it may hold a password. */
function sourceOf(options: RedisOptions | undefined): Client | string {
  if (
    typeof options === 'string' ||
    isClient(options) ||
    (isObject(options) && typeof options.client === 'string')
  ) {
    throw badArgument('Give redis() a client as { client }, or a URL as { url }')
  }
  checkOptions(options, RULES)
  const { client, url } = options ?? {}
  if (client && url !== undefined) throw badArgument('Give option "client" or option "url"; got both')
  if (client) return client as Client
  const chosen = url ?? variable('REDIS_URL')
  if (chosen === undefined)
    throw badArgument('Give redis() option "client" or option "url", or set REDIS_URL')
  if (/^rediss?:\/\/./.test(chosen) && URL.canParse(chosen)) return chosen
  throw badArgument(
    `${url === undefined ? 'REDIS_URL' : 'Option "url"'} must be a redis:// or rediss:// URL, with any "/" or "#" in its password percent-encoded`,
  )
}

function backendOn(server: Server): Backend {
  return {
    name: 'redis',
    supports: { files: false, shared: true, sync: false, permits: true, token: true },
    lease: server.lease,
    attempt: (request) => attempt(new Entry(server, request)),
    wait: (request, signal) => wait(new Entry(server, request), signal),
    inspect: ({ key }) => list(server, key, 'held'),
    waiters: ({ key }) => list(server, key, 'waiting'),
    forceBreak: ({ key }) => evictSilent(server, key),
  }
}
