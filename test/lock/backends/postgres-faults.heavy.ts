import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { inspect as print } from 'node:util'
import { transformFile } from '@x/atomic-file'
import { acquire, inspect, tryAcquire, withLock } from '@x/lock'
import { postgres } from '@x/lock/postgres'
import { describe, expect, onTestFinished } from 'vitest'
import { failure } from '../../support/actor.js'
import { installable, namespaces, posix, program, succeeds, testWith } from '../../support/needs.js'
import { startPostgres } from '../../support/postgres.js'
import { scratch } from '../../support/scratch.js'
import { eventually, poolerFor, poolOf, relayTo, session, urlOf } from './postgres-support.js'
import { fixture, holder, needs, place, script, sharedServer } from './support.js'

const server = sharedServer()
const check = testWith(...needs.postgres)
const direct = () => postgres({ connectionString: server.connectionString })
const LOCKS = "from pg_locks where locktype = 'advisory'"
const lossOf = async ({ signal }) => (signal.aborted || (await once(signal, 'abort'))) && signal.reason

describe.each([
  ['its own connections', (connectionString, lease?) => postgres({ connectionString, lease })],
  ['a pool', (connectionString, lease?) => postgres({ pool: poolOf({ connectionString }), lease })],
])('with %s', (_, open) => {
  check('a terminated session is a loss, and the transaction under it writes nothing', async () => {
    const { target } = place()
    const sql = await session(server.connectionString)
    const lock = { backend: open(server.connectionString), name: 'terminated' }
    writeFileSync(target, 'old')
    const change = async (_, context) => {
      await sql(`select pg_terminate_backend(pid) ${LOCKS}`)
      expect(await lossOf(context)).toMatchObject({ code: 'ELOCKLOST', cause: { code: '57P01' } })
      return 'new'
    }
    await expect(transformFile(target, change, { lock })).rejects.toMatchObject({ code: 'ELOCKLOST' })
    expect(readFileSync(target, 'utf8')).toBe('old')
    expect(await transformFile(target, () => 'next', { lock })).toEqual({ changed: true })
  })

  check('a restart loses the lock and fails the wait, and then locks work again', async () => {
    const backend = open(server.connectionString)
    const sql = await session(server.connectionString)
    const held = await acquire('restart', { backend })
    await using _ = await acquire('kept', { backend })
    // The server could end the holder's session first, and grant the lock as it goes down.
    const waiting = acquire('restart', { backend }).then(
      (lock) => lossOf(lock).finally(lock.release),
      (error) => error,
    )
    await eventually(() => sql(`select ${LOCKS} and not granted`)).toHaveLength(1)
    await server.restart(async () => {
      expect(await lossOf(held)).toMatchObject({ code: 'ELOCKLOST', path: 'restart' })
      expect((await waiting).code).toMatch(/^ELOCK(BACKEND|LOST)$/)
      expect(await failure(tryAcquire('down', { backend }))).toMatchObject({
        code: 'ELOCKBACKEND',
        path: 'down',
      })
    })
    await held.release()
    expect(await withLock('restart', () => 'held', { backend })).toBe('held')
  })

  check('a silent connection is a loss, though the server still has the lock', async () => {
    const relay = await relayTo(server)
    const lock = await acquire('silent', { backend: open(relay.connectionString, 3000) })
    relay.silence()
    expect(await lossOf(lock)).toMatchObject({ code: 'ELOCKLOST', cause: { code: 'ETIMEDOUT' } })
    expect((await inspect('silent', { backend: direct() })).locked).toBe(true)
    await lock.release()
    relay.drop()
    await withLock('silent', () => {}, { backend: direct() })
  })

  check('a release into silence ends, and reports the loss', async () => {
    const relay = await relayTo(server)
    const backend = open(relay.connectionString, 3000)
    await expect(withLock('unanswered', relay.silence, { backend })).rejects.toMatchObject({
      code: 'ELOCKLOST',
    })
  })

  check('a connection that died while it was idle is replaced', async () => {
    const relay = await relayTo(server)
    const backend = open(relay.connectionString)
    await withLock('idle', () => {}, { backend })
    relay.drop()
    expect(await withLock('idle', () => 'held', { backend })).toBe('held')
  })

  check('no password reaches an error', async () => {
    const hba = join(server.dir, 'data/pg_hba.conf')
    writeFileSync(hba, 'local all postgres trust\nlocal all all scram-sha-256\n')
    await server.restart()
    for (const connectionString of [
      urlOf(server.dir, 'me:hunter2'),
      urlOf(server.dir, 'postgres:hunter2', 'hunter2'),
      urlOf(scratch(), 'me:hunter2'),
      urlOf(scratch(), 'me:hunter2').replace('5432', 'port'),
    ]) {
      const error = await failure(acquire('secret', { backend: open(connectionString) }))
      expect(error.code).toBe('ELOCKBACKEND')
      expect(print(error, { depth: null, showHidden: true })).not.toContain('hunter2')
    }
  })
})

check('a server that never answers ends a wait and an attempt, and keeps no process alive', async () => {
  const relay = await relayTo(server)
  relay.silence()
  const { connectionString } = relay
  const error = await failure(tryAcquire('mute', { backend: postgres({ connectionString, lease: 1000 }) }))
  expect(error).toMatchObject({ code: 'ELOCKBACKEND', cause: { code: 'ETIMEDOUT' } })
  const { stdout, status } = script(`
    import { acquire } from '@x/lock'
    import { postgres } from '@x/lock/postgres'
    const backend = postgres({ connectionString: '${connectionString}', lease: 3_600_000 })
    await acquire('mute', { backend, timeout: 100 }).catch((error) => console.log(error.code))`)
  expect([stdout, status]).toEqual(['ELOCKTIMEOUT\n', 0])
})

testWith(posix, ...needs.postgres)(
  'a holder that is paused for longer than its lease keeps the lock',
  async () => {
    const paused = holder('postgres', { lease: 2000 }, server.env)
    await paused.call('take', 'paused')
    paused.pause()
    await expect(acquire('paused', { backend: direct(), timeout: 2500 })).rejects.toMatchObject({
      code: 'ELOCKTIMEOUT',
    })
    paused.resume()
    await paused.call('release')
    await expect(paused.call('assertHeld')).rejects.toThrow('has been released')
  },
)

testWith(
  namespaces,
  program('ip', 'iproute2'),
  ...needs.postgres,
)('when the network is cut, the holder is told and the server frees its lock', () => {
  const args = ['--net', process.execPath, fileURLToPath(fixture('cut-network'))]
  const { stdout, stderr } = spawnSync('unshare', args, { encoding: 'utf8', timeout: 120_000 })
  expect([stdout, stderr]).toEqual(['freed ELOCKLOST\n', ''])
})

check("the pool's and the server's time limits end neither a wait nor a hold", async () => {
  const limits = { statement_timeout: 700, lock_timeout: 700, query_timeout: 700, idleTimeoutMillis: 700 }
  const options = '-c idle_session_timeout=700'
  const backend = postgres({
    pool: poolOf({ connectionString: server.connectionString, ...limits, options }),
  })
  const held = await acquire('patient', { backend })
  await expect(acquire('patient', { backend, timeout: 1500 })).rejects.toMatchObject({
    code: 'ELOCKTIMEOUT',
  })
  expect(await tryAcquire('patient', { backend: direct() })).toBeNull()
  await held.release()
})

check('a full pool is an error in time, and loses no connection', async () => {
  const pool = poolOf({ connectionString: server.connectionString, max: 1 })
  const client = await pool.connect()
  const error = await failure(tryAcquire('full', { backend: postgres({ pool, lease: 1000 }) }))
  client.release()
  expect(error.message).toContain('the pool gave no connection within 1000 ms')
  expect(await withLock('full', () => 'held', { backend: postgres({ pool }) })).toBe('held')
})

check('tokens grow through a crash of the server, which bare transaction ids do not', async () => {
  const own = await startPostgres({ synchronous_commit: 'off', wal_writer_delay: '10s' })
  onTestFinished(() => own.stop())
  const backend = postgres({ connectionString: own.connectionString })
  const ask = async (expression) =>
    (await (await session(own.connectionString))(`select ${expression} as it`))[0].it
  const acrossCrash = async (draw) => {
    const pid = await ask('pg_backend_pid()')
    for (let count = 0; count < 20; count++) await draw()
    const before = await draw()
    // The server ends every session, and recovers from its log.
    const broken = (await session(own.connectionString))('select pg_sleep(600)').catch(() => {})
    process.kill(pid, 'SIGKILL')
    await broken
    await eventually(() => ask('true').catch(() => false)).toBe(true)
    return (await draw()) > before
  }
  expect(await acrossCrash(() => withLock('token', (lock) => lock.token, { backend, token: true }))).toBe(
    true,
  )
  expect(await acrossCrash(async () => BigInt(await ask('txid_current()')))).toBe(false)
})

check('a standby is refused', async () => {
  const signal = join(server.dir, 'data/standby.signal')
  await server.restart(() => writeFileSync(signal, '', { mode: 0o666 }))
  const error = await failure(acquire('standby', { backend: direct() }))
  await server.restart(() => rmSync(signal))
  expect(error).toMatchObject({
    code: 'ELOCKBACKEND',
    message: expect.stringContaining('Connect to the primary'),
  })
})

describe('behind PgBouncer', () => {
  const present = succeeds('sh', '-c', 'PATH=$PATH:/usr/sbin; command -v pgbouncer')
  const pooled = testWith(...needs.postgres, installable('pgbouncer', present, 'apt-get install pgbouncer'))

  for (const settings of [
    { pool_mode: 'transaction' },
    { pool_mode: 'transaction', server_round_robin: 1 },
    { pool_mode: 'statement', default_pool_size: 1 },
  ]) {
    pooled(`${JSON.stringify(settings)} is refused, and nothing is left locked`, async () => {
      const connectionString = await poolerFor(server, settings)
      const warm = poolOf({ connectionString })
      await Promise.all([1, 2].map(() => warm.query('select pg_sleep(0.05)')))
      const error = await failure(acquire('pooled', { backend: postgres({ connectionString }) }))
      expect(error).toMatchObject({
        code: 'ELOCKBACKEND',
        message: expect.stringContaining('transaction mode'),
      })
      expect((await inspect('pooled', { backend: direct() })).locked).toBe(false)
    })
  }

  pooled(
    'where the probe has no second connection, a shared session is still not granted twice',
    async () => {
      const connectionString = await poolerFor(server, { pool_mode: 'transaction', default_pool_size: 1 })
      const lone = () => postgres({ pool: poolOf({ connectionString, max: 1 }) })
      await using _ = await acquire('lone', { backend: lone() })
      await expect(acquire('lone', { backend: lone() })).rejects.toThrow('transaction mode')
    },
  )

  pooled('session mode works, and a wait can be called off', async () => {
    const backend = postgres({ connectionString: await poolerFor(server, { pool_mode: 'session' }) })
    const sql = await session(server.connectionString)
    const held = await acquire('session', { backend })
    await expect(acquire('session', { backend, timeout: 200 })).rejects.toMatchObject({
      code: 'ELOCKTIMEOUT',
    })
    await eventually(() => sql(`select ${LOCKS} and not granted`)).toEqual([])
    await (await acquire('session', { backend, onWait: held.release })).release()
    expect(held.signal.aborted).toBe(false)
  })
})
