import { spawn } from 'node:child_process'
import { once } from 'node:events'
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { dirname } from 'node:path'
import { acquire, inspect, tryAcquire } from '@x/lock'
import { describe, expect, onTestFinished, test } from 'vitest'
import { actor, actors, failure, until } from '../../support/actor.js'
import { hold, holdNaively, newTarget, release, tryHold } from '../../support/locking.js'
import { posix, procfs, testWith } from '../../support/needs.js'

describe('a killed holder', () => {
  test.each([[false], [true]])('is replaced by a waiter (sync: %s), who is told', async (sync) => {
    const target = newTarget()
    const [holder, waiter] = await actors(2)
    // A lease longer than the test shows that the takeover does not wait for it.
    expect(await holder.run(hold, target, { lease: 1e9 })).toBe(false)
    const recovered = waiter.run(hold, target, { sync })
    await waiter.heard('waiting')
    await holder.kill()
    expect(await recovered).toBe(true)
    await waiter.run(release)
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test('is replaced by a single attempt, exclusive or shared', async () => {
    for (const [was, mode] of [
      ['exclusive', 'exclusive'],
      ['exclusive', 'shared'],
      ['shared', 'exclusive'],
    ]) {
      const target = newTarget()
      const holder = await actor()
      await holder.run(hold, target, { mode: was })
      await holder.kill()
      expect(await inspect(target)).toEqual({ locked: false, holders: [], waiters: [] })
      const lock = await tryAcquire(target, { mode })
      expect(lock.recovered).toBe(true)
      await lock.release()
      expect(readdirSync(dirname(target))).toEqual([])
    }
  })

  test('is still news after a call that got its lock, but not all that it asked for', async () => {
    const [a, b] = [newTarget(), newTarget()].sort()
    const [dead, living] = await actors(2)
    await Promise.all([dead.run(hold, a), living.run(hold, b)])
    await dead.kill()
    expect(await tryAcquire([a, b])).toBeNull()
    await using lock = await acquire(a, { timeout: 0 })
    expect(lock.recovered).toBe(true)
  })

  testWith(procfs)('is replaced while it is still a zombie', async () => {
    const target = newTarget()
    const script = `(await import('@x/lock')).acquireSync(process.argv[1]); process.kill(process.pid, 'SIGKILL')`
    // The shell becomes a cat, which never reaps its child.
    const parent = spawn('sh', [
      '-c',
      '"$@" & echo $!; exec cat',
      'sh',
      process.execPath,
      '--input-type=module',
      '-e',
      script,
      target,
    ])
    onTestFinished(() => void parent.kill())
    const pid = Number((await once(parent.stdout, 'data'))[0])
    await until(() => /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')))
    const lock = await acquire(target, { timeout: 5000 })
    expect(lock.recovered).toBe(true)
    await lock.release()
  })

  test('control: a lock that goes by age stays shut', async () => {
    const target = newTarget()
    const [holder, waiter] = await actors(2)
    await holder.run(holdNaively, target)
    await holder.kill()
    const error = await failure(waiter.run(holdNaively, target, { stale: 1e9, timeout: 100 }))
    expect(error.code).toBe('ELOCKTIMEOUT')
  })
})

describe('a stopped holder', () => {
  const longAgo = new Date(Date.now() - 86_400_000)

  testWith(procfs)('is not robbed, however old its heartbeat', async () => {
    const target = newTarget()
    const holder = await actor()
    await holder.run(hold, target, { lease: 100 })
    await holder.stop()
    utimesSync(`${target}.lock`, longAgo, longAgo)
    const error = await failure(acquire(target, { timeout: 400 }))
    expect(error).toMatchObject({ code: 'ELOCKTIMEOUT', holders: [{ pid: holder.pid }] })
    holder.resume()
    await holder.run((x) => x.held.assertHeld())
  })

  testWith(posix)('control: a lock that goes by age robs it', async () => {
    const target = newTarget()
    const [holder, thief] = await actors(2)
    await holder.run(holdNaively, target)
    await holder.stop()
    utimesSync(`${target}.lock`, longAgo, longAgo)
    await thief.run(holdNaively, target, { stale: 10_000 })
    expect(readFileSync(`${target}.lock`, 'utf8')).toBe(String(thief.pid))
  })
})

describe("8 waiters racing for a dead holder's lock", () => {
  /** Gives the number of winners in each trial. Winners hold on until all have tried. */
  async function winners(take, attempt, isEnough) {
    const target = newTarget()
    const [holder, ...waiters] = await actors(9)
    await holder.run(take, target)
    await holder.kill()
    const record = readFileSync(`${target}.lock`)
    const counts = []
    while (!isEnough(counts)) {
      if (!existsSync(`${target}.lock`)) writeFileSync(`${target}.lock`, record, { mode: 0o444 })
      const won = await Promise.all(waiters.map((waiter) => waiter.run(attempt, target)))
      await Promise.all(waiters.filter((_, i) => won[i]).map((winner) => winner.run(release)))
      counts.push(won.filter(Boolean).length)
    }
    return { counts, left: readdirSync(dirname(target)) }
  }

  test('give exactly one holder, 200 times', async () => {
    expect(await winners(hold, tryHold, (counts) => counts.length === 200)).toEqual({
      counts: Array(200).fill(1),
      left: [],
    })
  })

  test('control: "see that it is stale, remove it, create it" gives two', async () => {
    const attempt = async (x, target) => {
      // As in any async implementation, a trip through the thread pool parts the look from the removal.
      const isStale = (path) => x.naive.ownerIsDead(path) && x.fs.promises.readdir('.')
      x.held = await x.naive.acquire(target, { isStale, timeout: 0 }).catch(() => null)
      return x.held !== null
    }
    const { counts } = await winners(
      holdNaively,
      attempt,
      (counts) => counts.at(-1) > 1 || counts.length === 5000,
    )
    expect(Math.max(...counts)).toBeGreaterThan(1)
  })
})

describe('a record left on disk', () => {
  /** Plants this process's own record with some parts of its owner changed, and tries the lock. */
  async function tryOver({ lease = 1e9, ...changes }, age = 0) {
    const target = newTarget()
    const lock = await acquire(target)
    const record = JSON.parse(readFileSync(`${target}.lock`, 'utf8'))
    await lock.release()
    const [host, boot, namespace, pid, thread, start] = record.owner.split('-')
    const owner = Object.values({ host, boot, namespace, pid, thread, start, ...changes }).join('-')
    writeFileSync(`${target}.lock`, '')
    const inode = String(statSync(`${target}.lock`, { bigint: true }).ino)
    writeFileSync(`${target}.lock`, `${JSON.stringify({ ...record, owner, lease, inode })}\n`)
    chmodSync(`${target}.lock`, 0o444)
    const time = new Date(Date.now() - age)
    utimesSync(`${target}.lock`, time, time)
    const taken = await tryAcquire(target)
    await taken?.release()
    return taken ? 'taken' : 'respected'
  }
  const check = testWith(procfs)

  check('is dead if its pid now belongs to another process', async () => {
    expect(await tryOver({ start: '1' })).toBe('taken')
  })

  check(
    'is dead if it is from before this boot, but may be a virtual machine if it is from after',
    async () => {
      const uptime = Number.parseFloat(readFileSync('/proc/uptime', 'utf8')) * 1000
      const lease = 2 ** 31 - 1
      expect(await tryOver({ boot: 'abc', lease }, uptime + 60_000)).toBe('taken')
      expect(await tryOver({ boot: 'abc', lease }, 0)).toBe('respected')
    },
  )

  check('from another namespace goes by its lease, whatever its pid means here', async () => {
    const foreign = { namespace: '1t1', pid: '2147483647', lease: 60_000 }
    expect(await tryOver(foreign, 0)).toBe('respected')
    expect(await tryOver(foreign, 61_000)).toBe('taken')
    expect(await tryOver(foreign, -86_400_000)).toBe('taken')
  })

  test.each([
    ['empty', ''],
    ['half written', '{"x-lock":1,"back'],
    ['zeroed by a power cut', '\0'.repeat(180)],
  ])('that is %s is stale after a grace', async (_, text) => {
    const target = newTarget()
    writeFileSync(`${target}.lock`, text, { mode: 0o444 })
    const lock = await acquire(target)
    expect(lock.recovered).toBe(true)
    await lock.release()
    expect(readdirSync(dirname(target))).toEqual([])
  })
})

test('an advisory lock that is deleted as it is made is tried again', async () => {
  const made = await (await actor()).run(async (x, target) => {
    let made = 0
    x.intercept(({ name, path }, proceed) => {
      const result = proceed()
      if (name === 'mkdir' && path === `${target}.lock` && ++made === 1) x.fs.rmdirSync(path)
      return result
    })
    await x.lock.withLock(target, () => {}, { backend: x.require('@x/lock/advisory').advisory() })
    return made
  }, newTarget())
  expect(made).toBe(2)
})

describe('a lost lock', () => {
  test('is not reported by a heartbeat that looks while we release, on a network disk', async () => {
    const aborted = await (await actor()).run(async (x, target) => {
      x.intercept(x.asNetworkDisk)
      const lock = await x.lock.acquire(target, { backend: x.lockfile({ lease: 400 }) })
      const { signal } = lock
      const { lstat, unlink } = x.fs
      // The heartbeat's look is held back until the unlink is done, and answered before it.
      const look = await new Promise((resolve) => {
        x.fs.lstat = (...args) => (args[0] === `${target}.lock` ? resolve(args) : lstat(...args))
      })
      x.fs.lstat = lstat
      x.fs.unlink = (path, done) =>
        unlink(path, () => {
          look.at(-1)(null, undefined)
          setImmediate(done)
        })
      await lock.release()
      return signal.aborted
    }, newTarget())
    expect(aborted).toBe(false)
  })

  test("aborts its signal, fails assertHeld, and its release spares the successor's lock", async () => {
    const target = newTarget()
    const successor = await actor()
    const lock = await acquire(target)
    const aborted = once(lock.signal, 'abort')
    rmSync(`${target}.lock`)
    await successor.run(hold, target)
    await aborted
    expect(lock.signal.reason).toMatchObject({ code: 'ELOCKLOST', path: `${target}.lock` })
    expect(() => lock.assertHeld()).toThrow(lock.signal.reason)
    await lock.release()
    expect((await inspect(target)).holders).toMatchObject([{ pid: successor.pid }])
  })
})
