import { DEFAULT_LEASE_MS } from '@x/core'
import type { Backend, Holder } from '../../backend.js'
import { reuse } from '../reuse.js'
import { AdvisoryLock, hasKey } from './grant.js'
import { holderFrom, keyOf } from './names.js'
import { checkPostgresOptions, type PostgresOptions } from './options.js'
import { Server } from './server.js'
import { ownConnections, pooledConnections } from './source.js'

/**
 * Locks with PostgreSQL's session-level advisory locks, for processes on many hosts. The target is a name,
 * and every process must use the same database. Needs `pg`, unless it is given a pool.
 */
export function postgres(options?: PostgresOptions): Backend {
  checkPostgresOptions(options)
  const { connectionString, pool, pg, lease = DEFAULT_LEASE_MS } = options ?? {}
  const variables = pool ? [] : Object.entries(process.env).filter(([name]) => name.startsWith('PG'))
  return reuse(pool ?? pg, ['postgres', connectionString, lease, variables], () =>
    backendOn(new Server(pool ? pooledConnections(pool) : ownConnections({ connectionString, pg }), lease)),
  )
}

function backendOn(server: Server): Backend {
  return {
    name: 'postgres',
    supports: { files: false, shared: true, sync: false, token: true },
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
    inspect: ({ key }) => list(server, key, 'holders'),
    waiters: ({ key }) => list(server, key, 'waiters'),
  }
}

const SESSIONS = `select coalesce(json_agg(json_build_array(mode, application_name, host(client_addr)) order by query_start), '[]')
  from pg_locks left join pg_stat_activity using (pid) where granted = ($2 = 'holders') and ${hasKey('$1')}`

function list(server: Server, name: string, which: 'holders' | 'waiters'): Promise<Holder[]> {
  return server.use(name, async (session) => {
    const rows: [string, string | null, string | null][] = JSON.parse(
      (await session.ask(SESSIONS, keyOf(name), which)) ?? '',
    )
    session.giveBack()
    return rows.map(([mode, ...who]) => holderFrom(mode === 'ShareLock' ? 'shared' : 'exclusive', ...who))
  })
}
