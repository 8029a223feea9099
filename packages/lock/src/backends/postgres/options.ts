import { anInteger, badArgument, checkOptions, isObject, type Rule } from '@x/core'
import { aModule } from '../dependency.js'

/** A `pg.Pool`. */
export interface PostgresPool {
  connect(): Promise<unknown>
  readonly totalCount: number
}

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

const RULES: Record<keyof PostgresOptions, Rule> = {
  connectionString: ['a string', (value) => typeof value === 'string'],
  pool: [
    'a pg.Pool, since locks cannot share one client',
    (value) => isObject(value) && typeof value.connect === 'function' && 'totalCount' in value,
  ],
  pg: aModule,
  lease: anInteger(1000, 3_600_000),
}

/** No error here quotes a string, as any of them may hold a password. */
export function checkPostgresOptions(options: unknown): void {
  if (typeof options === 'string') {
    throw badArgument('options must be an object, such as { connectionString }; got a string')
  }
  for (const name of ['pool', 'pg', 'lease'] as const) {
    if (isObject(options) && typeof options[name] === 'string') {
      throw badArgument(`Option "${name}" must be ${RULES[name][0]}; got a string`)
    }
  }
  checkOptions(options, RULES)
  const { connectionString, pool } = (options ?? {}) as PostgresOptions
  if (connectionString === undefined) return
  if (pool) throw badArgument('Give option "connectionString" or option "pool"; got both')
  // pg would take parts of anything else for a host or a database, and those are named in errors.
  const isUrl = /^((postgres(ql)?|pg):\/\/|socket:|\/)/i.test(connectionString)
  if (!isUrl || /^\w+:\/\/[^/@#?]*:[^/@#?]*[/#][^?]*@/.test(connectionString)) {
    throw badArgument(
      'Option "connectionString" must be a postgres:// URL, with any "/" or "#" in its password percent-encoded',
    )
  }
}
