import { anInteger, badArgument, DEFAULT_LEASE_MS, isObject, type Rule } from '@x/core'
import type { Backend, Holder } from '../../backend.js'
import { aModule } from '../dependency.js'
import { checkUnquoted, reuse } from '../remote.js'
import { AdvisoryLock, hasKey } from './grant.js'
import { holderFrom, keyOf } from './names.js'
import { Server } from './server.js'
import { ownConnections, type PostgresPool, pooledConnections } from './source.js'

export interface PostgresOptions {
  /** A `postgres://` URL. Without this or `pool`, the PG* environment variables say where to connect. */
  connectionString?: string | undefined
  /** Lends the connections. Each lock that is held or awaited takes one. */
  pool?: PostgresPool | undefined
  /** The `pg` package, for a bundle, where it cannot be looked up. */
  pg?: object | undefined
  /** How long a connection may stay silent before its lock is given up, in ms. 10,000 by default. */
  lease?: number | undefined
}

/** pg would take parts of anything else for a host or a database, and those are named in errors. */
const isUrl = (url: unknown): boolean =>
  typeof url === 'string' &&
  /^((postgres(ql)?|pg):\/\/|socket:|\/)/i.test(url) &&
  !/^\w+:\/\/[^/@#?]*:[^/@#?]*[/#][^?]*@/.test(url)

const RULES: Record<keyof PostgresOptions, Rule> = {
  connectionString: [
    'a postgres:// URL in a string, with any "/" or "#" in its password percent-encoded',
    isUrl,
  ],
  pool: [
    'a pg.Pool, since locks cannot share one client',
    (value) => isObject(value) && typeof value.connect === 'function' && 'totalCount' in value,
  ],
  pg: aModule,
  lease: anInteger(1000, 3_600_000),
}

/**
 * Locks with PostgreSQL's session-level advisory locks, for processes on many hosts. The target is a name,
 * and every process must use the same database. Needs `pg`, unless it is given a pool.
 */
export function postgres(options?: PostgresOptions): Backend {
  checkUnquoted(options, RULES, '{ connectionString }')
  const { connectionString, pool, pg, lease = DEFAULT_LEASE_MS } = options ?? {}
  if (pool && connectionString) throw badArgument('Give option "connectionString" or option "pool"; got both')
  const variables = pool ? [] : Object.entries(process.env).filter(([name]) => name.startsWith('PG'))
  return reuse(pool ?? pg, ['postgres', connectionString, lease, variables], () =>
    backendOn(new Server(pool ? pooledConnections(pool) : ownConnections(connectionString, pg), lease)),
  )
}

function backendOn(server: Server): Backend {
  return {
    name: 'postgres',
    supports: { files: false, shared: true, sync: false, token: true },
    attempt: (request) => server.use(request.key, (session) => new AdvisoryLock(session, request).tryLock()),
    wait: (request, signal) =>
      server.use(request.key, (session) => new AdvisoryLock(session, request).lock(signal), 1),
    inspect: ({ key }) => list(server, key, 'holders'),
    waiters: ({ key }) => list(server, key, 'waiters'),
  }
}

const SESSIONS = `select coalesce(json_agg(json_build_array(mode, application_name, host(client_addr)) order by query_start), '[]')
  from pg_locks left join pg_stat_activity using (pid) where granted = ($2 = 'holders') and ${hasKey('$1')}`

function list(server: Server, name: string, which: 'holders' | 'waiters'): Promise<Holder[]> {
  return server.use(name, async (session) => {
    const answer = await session.ask(SESSIONS, keyOf(name), which)
    const rows: [string, string | null, string | null][] = JSON.parse(answer ?? '')
    session.giveBack()
    return rows.map(([mode, ...who]) => holderFrom(mode === 'ShareLock' ? 'shared' : 'exclusive', ...who))
  })
}
