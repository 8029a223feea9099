import { DEFAULT_LEASE_MS } from '@x/core'
import type { Backend, Holder } from '../../backend.js'
import { AdvisoryLock, isGranted } from './grant.js'
import { holderFrom, keyOf } from './names.js'
import { checkPostgresOptions, type PostgresOptions, type PostgresPool } from './options.js'
import { Server } from './server.js'
import { ownConnections, pooledConnections } from './source.js'

const ofSettings = new Map<string, Backend>()
const ofPools = new WeakMap<PostgresPool, Map<string, Backend>>()

/**
 * Locks with PostgreSQL's session-level advisory locks, for processes on many hosts. The target is a name,
 * and every process must use the same database. Needs `pg`, unless it is given a pool.
 */
export function postgres(options?: PostgresOptions): Backend {
  checkPostgresOptions(options)
  const { connectionString, pool, lease = DEFAULT_LEASE_MS } = options ?? {}
  // Equal options give one backend, so that calling this for each lock still shares connections and queues.
  const known = pool ? (ofPools.get(pool) ?? new Map<string, Backend>()) : ofSettings
  if (pool) ofPools.set(pool, known)
  const variables = pool ? [] : Object.entries(process.env).filter(([name]) => name.startsWith('PG'))
  const id = JSON.stringify([connectionString, lease, variables])
  const backend =
    known.get(id) ??
    backendOn(new Server(pool ? pooledConnections(pool) : ownConnections(connectionString), lease))
  known.set(id, backend)
  return backend
}

function backendOn(server: Server): Backend {
  return {
    name: 'postgres',
    supports: { files: false, shared: true, sync: false },
    attempt: (request) =>
      server.use(request.key, (session, facts) =>
        new AdvisoryLock(server, session, facts, request).tryLock(),
      ),
    wait: (request, signal) =>
      server.use(
        request.key,
        (session, facts) => new AdvisoryLock(server, session, facts, request).lock(signal),
        1,
      ),
    inspect: ({ key }) => inspect(server, key),
  }
}

const HOLDERS = `select coalesce(json_agg(json_build_array(mode, application_name, host(client_addr))), '[]')
  from pg_locks left join pg_stat_activity using (pid) where ${isGranted('$1')}`

function inspect(server: Server, name: string): Promise<Holder[]> {
  return server.use(name, async (session) => {
    const rows: [string, string | null, string | null][] = JSON.parse(
      (await session.ask(HOLDERS, keyOf(name))) ?? '',
    )
    session.giveBack()
    return rows.map(([mode, ...who]) => holderFrom(mode === 'ShareLock' ? 'shared' : 'exclusive', ...who))
  })
}
