import { readFileSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { transformFile } from '@x/atomic-file'
import { acquire, acquireSync, inspect, tryAcquire, withLock } from '@x/lock'
import { postgres } from '@x/lock/postgres'
import pg from 'pg'
import { describe, expect, test } from 'vitest'
import { failure } from '../../support/actor.js'
import { testWith } from '../../support/needs.js'
import { eventually, poolOf, session, urlOf } from './postgres-support.js'
import { holder, needs, place, repository, script, sharedServer } from './support.js'

const server = sharedServer()
const check = testWith(...needs.postgres)
const direct = () => postgres({ connectionString: server.connectionString })
const other = () => holder('postgres', {}, server.env)
const ADVISORY = "select granted from pg_locks where locktype = 'advisory' order by granted"

check('the key is the one that the manual gives in SQL, and SQL clients are excluded both ways', async () => {
  const [, key] = /pg_advisory_lock\((.*)\);/.exec(readFileSync(join(repository, 'docs/backends.md'), 'utf8'))
  const sql = await session(server.connectionString)
  const backend = direct()
  const call = async (name, target) =>
    (await sql(`select ${name}(${key.replace("'migrations'", '$1')}) as ok`, target))[0].ok
  for (const name of ['migrations', 'a', "'); drop table x; --", '../é/😀', 'n'.repeat(5000)]) {
    await withLock(name, async () => expect(await call('pg_try_advisory_lock', name)).toBe(false), {
      backend,
    })
    expect(await call('pg_try_advisory_lock', name)).toBe(true)
    expect(await tryAcquire(name, { backend })).toBeNull()
    expect((await inspect(name, { backend })).holders).toEqual([{ mode: 'exclusive' }])
    await call('pg_advisory_unlock', name)
  }
})

check("inspect names holders, and neither waiters nor another database's locks", async () => {
  const backend = direct()
  const sql = await session(server.connectionString)
  const elsewhere = postgres({ connectionString: urlOf(server.dir, 'postgres', 'template1') })
  await using _ = await acquire('seen', { backend: elsewhere })
  const [sharer, waiter] = [other(), other()]
  const start = Date.now()
  await sharer.call('take', 'seen', { mode: 'shared', label: "é '%~\n" })
  waiter.call('take', 'seen').catch(() => {})
  await eventually(() => sql(ADVISORY)).toContainEqual({ granted: false })
  const { holders } = await inspect('seen', { backend })
  expect(holders).toMatchObject([{ pid: sharer.pid, mode: 'shared', label: "é '%~\n" }])
  expect(hostname().startsWith(holders[0].host.replace('…', ''))).toBe(true)
  expect(holders[0].since.getTime()).toBeGreaterThanOrEqual(start)

  await waiter.kill()
  await eventually(() => sql(ADVISORY)).not.toContainEqual({ granted: false })
  const long = await withLock('long', () => inspect('long', { backend }), {
    backend,
    label: '😀'.repeat(400),
  })
  expect(long.holders[0].label).toMatch(/^(😀)+…$/u)
})

check("waiters stand in the server's queue, and a timeout or an abort takes them out", async () => {
  const backend = direct()
  const sql = await session(server.connectionString)
  const first = other()
  await first.call('take', 'queue')
  const controller = new AbortController()
  const waiting = failure(acquire('queue', { backend, signal: controller.signal }))
  await eventually(() => sql(ADVISORY)).toEqual([{ granted: false }, { granted: true }])
  controller.abort('enough')
  expect(await waiting).toBe('enough')
  await eventually(() => sql(ADVISORY)).toEqual([{ granted: true }])
  const late = await failure(acquire('queue', { backend, timeout: 100 }))
  expect(late).toMatchObject({ code: 'ELOCKTIMEOUT', path: 'queue', holders: [{ pid: first.pid }] })
  await eventually(() => sql(ADVISORY)).toEqual([{ granted: true }])
})

check('an abort that crosses the grant leaks no lock', async () => {
  const pool = poolOf({ connectionString: server.connectionString, idleTimeoutMillis: 0 })
  const backend = postgres({ pool })
  const sql = await session(server.connectionString)
  for (let round = 0; round < 40; round++) {
    const held = await acquire('crossing', { backend: direct() })
    const controller = new AbortController()
    const waiting = acquire('crossing', { backend, signal: controller.signal }).catch(() => null)
    if (round % 4 > 0) while ((await sql(ADVISORY)).length < 2);
    const released = held.release()
    if (round % 2) await new Promise(setImmediate)
    controller.abort()
    await Promise.all([released, (await waiting)?.release()])
    await eventually(() => sql(ADVISORY)).toEqual([])
  }
  await eventually(() => pool.totalCount - pool.idleCount).toBe(0)
})

describe("with the application's pool", () => {
  check('a lock has a connection to itself, which comes back as it was lent', async () => {
    const types = { getTypeParser: (oid) => (oid === 25 ? String : () => 'mangled') }
    const config = { application_name: 'shop', statement_timeout: 60_000, max: 2, types }
    const pool = poolOf({ connectionString: server.connectionString, ...config })
    const backend = postgres({ pool })
    const settings =
      "select pg_backend_pid()::text as pid, string_agg(name || setting, ',') as all from pg_settings"
    const before = (await pool.query(settings)).rows
    await withLock('lent', () => expect(pool.idleCount).toBe(0), { backend, label: 'x' })
    expect((await pool.query(settings)).rows).toEqual(before)
    await withLock('lent', async () => expect(await tryAcquire('lent', { backend })).toBeNull(), { backend })
  })

  check('control: through pool.query one lock is granted twice', async () => {
    const pool = poolOf({ connectionString: server.connectionString })
    const take = async () => (await pool.query('select pg_try_advisory_lock(1) as ok')).rows[0].ok
    expect([await take(), await take()]).toEqual([true, true])
  })
})

check('calling postgres() for each lock shares connections, and a script ends by itself', () => {
  const { stdout, status } = script(
    `import { inspect, withLock } from '@x/lock'
    import { postgres } from '@x/lock/postgres'
    for (let i = 0; i < 150; i++) await withLock('each' + i, () => {}, { backend: postgres() })
    console.log((await inspect('each0', { backend: postgres() })).locked)`,
    { env: { ...process.env, ...server.env } },
  )
  expect([stdout, status]).toEqual(['false\n', 0])
})

check('what it cannot do is refused', async () => {
  const backend = direct()
  const refusal = { code: 'ELOCKBACKEND' }
  expect(() => acquireSync('x', { backend })).toThrow(expect.objectContaining(refusal))
  await expect(acquire('x', { backend, permits: 2 })).rejects.toMatchObject(refusal)
  await expect(acquire('x', { backend, lockPath: 'y' })).rejects.toMatchObject(refusal)
  await expect(transformFile(place().target, () => 'x', { lock: { backend } })).rejects.toThrow('"name"')
})

test.each([
  ['postgres://me:hunter2@host/db', 'such as { connectionString }'],
  [{ pool: 'postgres://me:hunter2@host/db' }, 'must be a pg.Pool'],
  [{ pool: new pg.Client({ password: 'hunter2' }) }, 'must be a pg.Pool'],
  [{ connectionString: 'host=db password=hunter2' }, 'must be a postgres:// URL'],
  [{ connectionString: 'postgres://me:1/hunter2@host/db' }, 'percent-encoded'],
  [{ connectionString: '' }, 'must be a postgres:// URL'],
  [{ connectionString: new URL('postgres://me:hunter2@host/db') }, 'in a string'],
  [{ connectionString: 'postgres://me:hunter2@host/db', pool: new pg.Pool() }, 'got both'],
  [{ password: 'hunter2' }, 'Unknown option "password"'],
  [{ lease: 10 }, 'Option "lease" must be an integer from 1000'],
])('bad options are refused without being quoted: %#', (options, message) => {
  expect(() => postgres(options as never)).toThrow(message)
  expect(() => postgres(options as never)).not.toThrow('hunter2')
})

check('waiters are listed in order, and a downgrade lets in a sharer but no writer', async () => {
  const backend = direct()
  const waiters = async () => (await backend.waiters({ key: 'down' })).map(({ pid }) => pid)
  const [reader, writer] = [other(), other()]
  const lock = await acquire('down', { backend })
  const reading = reader.call('take', 'down', { mode: 'shared' })
  await eventually(waiters).toEqual([reader.pid])
  const writing = writer.call('take', 'down')
  await eventually(waiters).toEqual([reader.pid, writer.pid])
  await lock.downgrade()
  await reading
  await reader.call('release')
  expect((await inspect('down', { backend })).holders).toMatchObject([{ pid: process.pid, mode: 'shared' }])
  await lock.release()
  await writing
  expect(lock.signal.aborted).toBe(false)
})
