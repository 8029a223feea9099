import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import pg from 'pg'
import { expect, onTestFinished } from 'vitest'
import { serverHome, startTethered } from '../../support/postgres.js'
import { scratch } from '../../support/scratch.js'

const SOCKET = '.s.PGSQL.5432'

export const urlOf = (dir, user = 'postgres', database = 'postgres') =>
  `postgres://${user}@${encodeURIComponent(dir)}:5432/${database}`

export const eventually = (look) => expect.poll(look, { timeout: 60_000, interval: 20 })

/** A session of the test's own, as a function from a query to its rows. */
export async function session(connectionString) {
  const client = new pg.Client({ connectionString })
  client.on('error', () => {})
  await client.connect()
  onTestFinished(() => client.end())
  return async (text, ...values) => (await client.query(text, values)).rows
}

export function poolOf(config) {
  const pool = new pg.Pool(config)
  pool.on('error', () => {})
  onTestFinished(() => pool.end())
  return pool
}

/** Stands for the network between a client and the server: it can go silent, or drop every connection. */
export async function relayTo(server) {
  const dir = scratch()
  const sockets = new Set()
  let silent = false
  const relay = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(join(server.dir, SOCKET))
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from)
      from.on('data', (data) => silent || to.write(data))
      from.on('end', () => silent || to.end()).on('error', () => {})
    }
  })
  await once(relay.listen(join(dir, SOCKET)), 'listening')
  const drop = () => {
    for (const socket of sockets) socket.destroy()
  }
  onTestFinished(() => {
    drop()
    relay.close()
  })
  const silence = () => {
    silent = true
  }
  return { connectionString: urlOf(dir), silence, drop }
}

/** Starts PgBouncer in front of the server, and gives its connection string. */
export async function poolerFor(server, settings) {
  const { dir, as } = serverHome()
  const all = { unix_socket_dir: dir, listen_port: 5432, auth_type: 'any', ...settings }
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}`)
  const database = `postgres = host=${server.dir} port=5432 user=postgres`
  writeFileSync(join(dir, 'ini'), ['[databases]', database, '[pgbouncer]', ...lines, ''].join('\n'), {
    mode: 0o644,
  })
  const env = { PATH: `${process.env.PATH}:/usr/sbin` }
  const stop = await startTethered(['pgbouncer', 'ini'], { ...as, env }, /process up/, 'KILL')
  onTestFinished(async () => {
    await stop()
    rmSync(dir, { recursive: true })
  })
  return urlOf(dir)
}
