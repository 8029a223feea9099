import { anInteger, badArgument, DEFAULT_LEASE_MS, parseObject, type Rule, timers, variable } from '@x/core'
import type { Backend, Holder } from '../../backend.js'
import { checkUnquoted, reuse } from '../remote.js'
import { type Client, isClient, type RedisClient } from './client.js'
import { Entry } from './entry.js'
import type { Answer, StoredEntry } from './script.js'
import { Server } from './server.js'
import { wait } from './wait.js'

export interface RedisOptions {
  /** A node-redis or ioredis client, which you connect and close. */
  client?: RedisClient | undefined
  /** In place of `client`: a `redis://` or `rediss://` URL, `REDIS_URL` by default. Needs `redis` or `ioredis`. */
  url?: string | undefined
  /** How long a holder or a waiter may stay silent before it is removed, in ms. 10,000 by default. */
  lease?: number | undefined
}

const A_URL = 'a redis:// or rediss:// URL, with any "/" or "#" in its password percent-encoded'
const isUrl = (url: unknown): boolean =>
  typeof url === 'string' && /^rediss?:\/\/./.test(url) && URL.canParse(url)

const RULES: Record<keyof RedisOptions, Rule> = {
  client: ['a client or cluster of node-redis 4 or later, or of ioredis', isClient],
  url: [A_URL, isUrl],
  lease: /* @__PURE__ */ anInteger(100, 3_600_000),
}

/** Locks in Redis or Valkey, for processes on many hosts. The target is a name. */
export function redis(options?: RedisOptions): Backend {
  if (isClient(options)) throw badArgument('Give redis() a client as { client }')
  checkUnquoted(options, RULES, '{ url }')
  const { client, url = client ? undefined : variable('REDIS_URL'), lease = DEFAULT_LEASE_MS } = options ?? {}
  if (client && url) throw badArgument('Give option "client" or option "url"; got both')
  if (!client && !isUrl(url))
    throw badArgument(`Give redis() option "client" or option "url", or set REDIS_URL to ${A_URL}`)
  return reuse(client, ['redis', url, lease], () => backendOn(new Server(url ?? (client as Client), lease)))
}

function backendOn(server: Server): Backend {
  return {
    name: 'redis',
    supports: { files: false, shared: true, sync: false, permits: true, token: true },
    lease: server.lease,
    attempt: (request) => new Entry(server, request).attempt(),
    wait: (request, signal) => wait(new Entry(server, request), signal),
    inspect: async ({ key }) => (await list(server, key, 'held')).map(holderOf),
    waiters: async ({ key }) => (await list(server, key, 'waiting')).map(holderOf),
    forceBreak: ({ key }) => evictSilent(server, key),
  }
}

function holderOf({ mode, since, who }: StoredEntry): Holder {
  return { ...parseObject(who), mode, since: new Date(since) }
}

/** The entries in this state whose lease has not run out, in order of arrival. */
async function list(server: Server, name: string, state: StoredEntry['state']): Promise<StoredEntry[]> {
  const { now, entries } = await server.run<{ now: number; entries: StoredEntry[] }>(name, 'list')
  // Lua has one kind of table, and an empty one comes as an object.
  return Object.values(entries)
    .filter((entry) => entry.state === state && entry.expires > now)
    .sort((a, b) => Number(a.place) - Number(b.place))
}

/** A holder shows that it is alive by renewing, so each is given the time for two renewals. */
async function evictSilent(server: Server, name: string): Promise<boolean> {
  const evictions = (await list(server, name, 'held')).map(async (holder) => {
    await new Promise((resolve) => timers().setTimeout(resolve, holder.lease / 2))
    return server.run<Answer>(name, 'evict', holder.id, holder)
  })
  return (await Promise.all(evictions)).some(({ state }) => state === 'held')
}
