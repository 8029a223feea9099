import { timers } from '@x/core'
import { expectFunctions, lazily } from '../dependency.js'
import { ignore, within } from '../patience.js'
import type { Client } from './client.js'

/** A `pg.Pool`. */
export interface PostgresPool {
  connect(): Promise<unknown>
  readonly totalCount: number
}

/** Where connections come from. Each is lent to one lock at a time. */
export interface Source {
  /** `key` is for the errors. */
  borrow(ms: number, key: string): Promise<Client>
  /** `reusable` says that the connection is open, holds no lock, and is as it was lent. */
  giveBack(client: Client, reusable: boolean): void
  /** The texts that no message may hold. */
  readonly secrets: Set<unknown>
}

type Pg = { Client: new (config: { connectionString?: string }) => Client }

const loadPg = /* @__PURE__ */ lazily<Pg>({
  backend: 'postgres',
  names: ['pg'],
  range: '8',
  option: 'pg',
  instead: 'postgres({ pool })',
  checkVersion(major) {
    if (major < 8) throw new Error(`version ${major} is installed`)
  },
  adapt: (module) => expectFunctions<Pg>(module, 'Client'),
})

const IDLE_MS = 1000
const MOST_IDLE = 4

/** Connections of our own. A pg.Pool would keep the process alive while it connects, and cannot be stopped. */
export function ownConnections(connectionString?: string, pg?: object): Source {
  const idle = new Map<Client, NodeJS.Timeout>()
  const forget = (client: Client): void => {
    timers().clearTimeout(idle.get(client))
    idle.delete(client)
  }
  const close = (client: Client): void => {
    forget(client)
    client.end().catch(ignore)
  }
  return {
    async borrow(ms, key) {
      for (const client of idle.keys()) {
        forget(client)
        return client
      }
      const client = new (loadPg(key, pg).Client)({ connectionString })
      client.on('error', () => close(client))
      try {
        const connected = client.connect()
        client.connection?.stream.unref()
        await within(ms, connected)
        return client
      } catch (error) {
        client.connection?.stream.destroy()
        throw error
      }
    },
    giveBack(client, reusable) {
      if (!reusable || idle.size >= MOST_IDLE) close(client)
      else idle.set(client, timers().setTimeout(close, IDLE_MS, client).unref())
    },
    secrets: secretsIn({ connectionString }),
  }
}

type Settings = { password?: unknown; connectionString?: string }
type PoolClient = Client & { release(destroy?: boolean): void }
type CallbackPool = { options?: Settings; connect(done: (error: unknown, client?: PoolClient) => void): void }

export function pooledConnections(pool: CallbackPool): Source {
  return {
    borrow(ms) {
      // The pool stops hearing a client's errors as it lends it, and one can come before a promise settles.
      const lent = new Promise<PoolClient>((resolve, reject) =>
        pool.connect((error, client) => {
          client?.on('error', ignore)
          if (client) resolve(client)
          else reject(error)
        }),
      )
      return within(ms, lent, 'the pool gave no connection').catch((error) => {
        lent.then((late) => this.giveBack(late, true), ignore)
        throw error
      })
    },
    giveBack(lent: PoolClient, reusable) {
      if (reusable) lent.connection?.stream.ref()
      lent.release(!reusable)
      lent.off('error', ignore)
    },
    secrets: secretsIn(pool.options ?? {}),
  }
}

/** The connection string, and every password that pg could take from it or from the environment. */
function secretsIn({ connectionString = '', password }: Settings): Set<unknown> {
  const written = [/^[^/]*\/\/[^:/]*:([^/]*)@/, /[?&]password=([^&]*)/].map(
    (pattern) => pattern.exec(connectionString)?.[1] ?? '',
  )
  const decoded = written.map((text) => process.getBuiltinModule('node:querystring').unescape(text))
  return new Set([connectionString, ...written, ...decoded, password, process.env.PGPASSWORD])
}
