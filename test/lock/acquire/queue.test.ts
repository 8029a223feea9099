import { appendFileSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { acquire, inspect, tryAcquire, withLock } from '@x/lock'
import { describe, expect, test } from 'vitest'
import { actor, actors, failure, until } from '../../support/actor.js'
import { hold, holdNaively, neverPoll, newTarget, release, tryHold } from '../../support/locking.js'
import { grantable, procfs, succeeds, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

const sideOf = (target, kind) => readdirSync(`${target}.lock.d`).filter((name) => name.startsWith(kind))

describe('first come, first served', () => {
  /** Queues six processes behind a holder, and gives the order in which they got the lock. */
  async function order(take, options, { prepare = () => {}, prefix = [] } = {}) {
    const target = newTarget()
    const log = join(scratch(), 'log')
    const [holder, ...waiters] = await actors(7, { prefix })
    await holder.run(take, target)
    const turns = []
    for (const [place, waiter] of waiters.entries()) {
      await waiter.run(prepare)
      const served = waiter.run(take, target, options(place)).then(() => appendFileSync(log, String(place)))
      turns.push(served.then(() => waiter.run(release)))
      await waiter.heard('waiting')
    }
    await holder.run(release)
    await Promise.all(turns)
    return readFileSync(log, 'utf8')
  }

  test('across processes', async () => expect(await order(hold, () => ({}))).toBe('012345'))

  test('with sync waiters among them', async () => {
    expect(await order(hold, (place) => ({ sync: place % 2 === 0 }))).toBe('012345')
  })

  test('when there are no watches left', async () => {
    const exhaust = (x) => {
      x.fs.watch = () => {
        throw Object.assign(new Error('System limit for number of file watchers reached'), { code: 'ENOSPC' })
      }
    }
    expect(await order(hold, () => ({}), { prepare: exhaust })).toBe('012345')
  })

  // The limit belongs to the new user namespace alone.
  const script = 'echo 0 >/proc/sys/user/max_inotify_instances && exec "$@"'
  const prefix = ['unshare', '--user', '--map-root-user', 'sh', '-c', script, 'sh']
  const limits = grantable('user namespaces', succeeds(...prefix, 'true'), 'run on Linux, with util-linux')

  testWith(limits)('when inotify is used up', async () => {
    const probe = await actor({ prefix })
    expect(await failure(probe.run((x) => x.fs.watch('/')))).toMatchObject({ code: 'EMFILE' })
    expect(await order(hold, () => ({}), { prefix })).toBe('012345')
  })

  testWith(procfs)('by events alone, with the poll switched off', async () => {
    const target = newTarget()
    const waiter = await actor()
    await waiter.run(neverPoll)
    const lock = await acquire(target)
    const first = waiter.run(hold, target)
    await waiter.heard('asleep')
    await lock.release()
    await first

    // Now the holder has a ticket, which its successor watches.
    const next = await actor()
    await next.run(neverPoll)
    const second = next.run(hold, target)
    await next.heard('asleep')
    await waiter.run(release)
    expect(await second).toBe(false)
  })

  test('control: pollers are served in any order', async () => {
    const orders = []
    while (orders.length < 5 && orders.every((each) => each === '012345'))
      orders.push(await order(holdNaively, () => ({})))
    expect(orders.at(-1)).not.toBe('012345')
  })

  test('a holder that comes straight back goes behind a waiter', async () => {
    const target = newTarget()
    const waiter = await actor()
    const lock = await acquire(target)
    const served = waiter.run(hold, target)
    await waiter.heard('waiting')
    await lock.release()
    expect(await tryAcquire(target)).toBeNull()
    await served
  })

  test('1,000 waiters in one process keep call order, on one ticket and one watcher', async () => {
    const target = newTarget()
    const [holder, crowd] = await actors(2)
    await holder.run(hold, target)
    const served = crowd.run(async (x, target) => {
      const { signal } = new AbortController()
      process.on('warning', (warning) => order.push(warning.message))
      const order = []
      let waiting = 0
      const onWait = () => ++waiting === 1000 && x.say('waiting', process.getActiveResourcesInfo())
      const calls = Array.from({ length: 1000 }, (_, i) =>
        x.lock.withLock(target, () => order.push(i), { onWait, signal, timeout: Infinity }),
      )
      await Promise.all(calls)
      return order
    }, target)
    const resources = await crowd.heard('waiting')
    expect(resources.filter((name) => name === 'FSEventWrap').length).toBeLessThanOrEqual(1)
    expect(sideOf(target, 'ticket')).toHaveLength(1)
    await holder.run(release)
    expect(await served).toEqual([...Array(1000).keys()])
    expect(readdirSync(dirname(target))).toEqual([])
  })
})

describe('a waiter does not hold up the line', () => {
  const abortable = (x, target) => {
    x.controller = new AbortController()
    return x.lock.acquire(target, { signal: x.controller.signal, onWait: () => x.say('waiting') })
  }
  const ends = {
    aborted: (waiter) => waiter.run((x) => x.controller.abort()),
    killed: (waiter) => waiter.kill(),
    exited: (waiter) => waiter.run(() => process.exit()).catch(() => {}),
    stopped: (waiter) => waiter.stop(),
  }

  /** Runs in an actor. A trusting one finds each process as it first was, and each ticket fresh. */
  function standBehind(x, target, { trusting, timeout }) {
    const firstSeen = {}
    if (trusting) {
      const { readFileSync, lstatSync } = x.fs
      x.fs.readFileSync = (path, encoding) => {
        firstSeen[path] ??= readFileSync(path, encoding)
        return firstSeen[path]
      }
      x.fs.lstatSync = (path, options) => {
        const stats = lstatSync(path, options)
        return stats && path.includes('/ticket.') ? Object.assign(stats, { mtimeMs: Date.now() }) : stats
      }
    }
    x.held = x.lock.acquire(target, { timeout, onWait: () => x.say('waiting') })
    x.held.catch(() => {})
  }

  /** Queues two waiters behind a lock of ours, and ends the first. */
  async function lineUp(end, options = {}) {
    const target = newTarget()
    const [first, behind] = await actors(2)
    const { release } = await acquire(target)
    first.run(abortable, target)
    await first.heard('waiting')
    await behind.run(standBehind, target, options)
    await behind.heard('waiting')
    await end(first)
    return { target, behind, release }
  }

  for (const [how, end] of Object.entries(ends)) {
    testWith(procfs)(`once it has ${how}: the very next attempt gets in`, async () => {
      const target = newTarget()
      const waiter = await actor()
      const lock = await acquire(target)
      const waited = waiter.run(abortable, target)
      await waiter.heard('waiting')
      await end(waiter)
      if (how !== 'stopped') await failure(waited)
      await lock.release()
      await withLock(target, () => {}, { timeout: 0 })
      expect(existsSync(`${target}.lock.d`)).toBe(how === 'stopped')
    })

    testWith(procfs)(`once it has ${how}: the waiter behind it is served`, async () => {
      const { target, behind, release } = await lineUp(end)
      await release()
      await behind.run((x) => x.held.then(() => {}))
      expect((await inspect(target)).holders).toMatchObject([{ pid: behind.pid }])
    })
  }

  for (const how of ['killed', 'stopped']) {
    testWith(procfs)(
      `control: a queue that trusts its tickets stalls behind one that was ${how}`,
      async () => {
        const { behind, release } = await lineUp(ends[how], { trusting: true, timeout: 1500 })
        await release()
        expect(await failure(behind.run((x) => x.held))).toMatchObject({ code: 'ELOCKTIMEOUT' })
      },
    )
  }

  test('once it has timed out', async () => {
    const target = newTarget()
    const [first, second] = await actors(2)
    const lock = await acquire(target)
    const gaveUp = failure(first.run(hold, target, { timeout: 300 }))
    const served = second.run(hold, target)
    expect((await gaveUp).code).toBe('ELOCKTIMEOUT')
    await second.heard('waiting')
    expect(sideOf(target, 'ticket')).toHaveLength(1)
    await lock.release()
    await served
  })

  test('while its event loop is blocked, and it has its place when it wakes', async () => {
    const target = newTarget()
    const [blocked, other] = await actors(2)
    const lock = await acquire(target)
    const late = blocked.run(hold, target)
    await blocked.heard('waiting')
    blocked.run((x) => [x.say('frozen'), x.freeze()])
    await blocked.heard('frozen')
    await lock.release()
    await other.run(hold, target)
    await other.run(release)
    blocked.thaw()
    expect(await late).toBe(false)
  })

  test("nor does this thread's own async waiter hold up its sync call", async () => {
    const target = newTarget()
    const [holder, both] = await actors(2)
    await holder.run(hold, target)
    const order = both.run(async (x, target) => {
      const order = []
      let later
      await new Promise((onWait) => {
        later = x.lock.withLock(target, () => order.push('async'), { onWait })
      })
      x.lock.withLockSync(target, () => order.push('sync'), { onWait: () => x.say('waiting') })
      await later
      return order
    }, target)
    await both.heard('waiting')
    await holder.run(release)
    expect(await order).toEqual(['sync', 'async'])
  })
})

test('a stage that is left for a waiter goes, even if that waiter never writes', async () => {
  const target = newTarget()
  const [writer, other] = await actors(2)
  const lock = await acquire(target)
  const written = writer.run(
    (x, target) => x.file.transformFile(target, () => 'new', { lock: { onWait: () => x.say('waiting') } }),
    target,
  )
  await writer.heard('waiting')
  // The writer sees who is behind it when it next looks, which it does as it touches its ticket.
  const held = other.run(hold, target)
  await other.heard('waiting')
  const [ticket] = sideOf(target, 'ticket.1.1.')
  const touched = () => statSync(`${target}.lock.d/${ticket}`).mtimeMs
  const since = touched()
  await until(() => touched() !== since)
  await lock.release()
  await Promise.all([written, held])
  await other.run(release)
  await until(() => readdirSync(dirname(target)).length === 1)
  expect(readFileSync(target, 'utf8')).toBe('new')
})

describe('shared mode', () => {
  const shared = { mode: 'shared' }

  test('admits readers together, and a writer only alone', async () => {
    const target = newTarget()
    const [a, b, writer] = await actors(3)
    await Promise.all([
      a.run(hold, target, { ...shared, label: 'a' }),
      b.run(hold, target, { ...shared, label: 'b' }),
    ])
    const written = writer.run(hold, target)
    expect((await writer.heard('waiting')).map(({ label }) => label).sort()).toEqual(['a', 'b'])
    await a.run(release)
    expect((await inspect(target)).holders).toMatchObject([{ pid: b.pid, mode: 'shared' }])
    await b.run(release)
    await written
    expect(await tryAcquire(target, shared)).toBeNull()
  })

  test('a new reader waits behind a writer, but a thread that shares already does not', async () => {
    const target = newTarget()
    const [writer, newcomer] = await actors(2)
    const outer = await acquire(target, shared)
    const written = writer.run(hold, target)
    await writer.heard('waiting')
    expect(await newcomer.run(tryHold, target, shared)).toBe(false)
    const read = newcomer.run(hold, target, shared)
    await newcomer.heard('waiting')

    const inner = await acquire(target, { ...shared, timeout: 0 })
    await outer.release()
    expect((await inspect(target)).holders).toMatchObject([{ pid: process.pid }])
    await inner.release()
    await written
    await writer.run(release)
    await read
  })

  /** Each process marks its stay with a file, and reports the most company that it had. */
  async function mostCompany(optionsOf, locked = true) {
    const target = newTarget()
    const room = scratch()
    const visit = async (x, target, room, options, locked) => {
      const most = { all: 0, withWriter: 0 }
      const me = `${room}/${options.mode}-${process.pid}`
      const stay = async () => {
        x.fs.writeFileSync(me, '')
        const names = await x.fs.promises.readdir(room)
        most.all = Math.max(most.all, names.length)
        if (options.mode === 'exclusive') most.withWriter = Math.max(most.withWriter, names.length)
        x.fs.rmSync(me)
      }
      for (let i = 0; i < 150; i++) await (locked ? x.lock.withLock(target, stay, options) : stay())
      return most
    }
    const seen = await Promise.all(
      (await actors(6)).map((each, i) => each.run(visit, target, room, optionsOf(i), locked)),
    )
    expect(readdirSync(dirname(target))).toEqual([])
    return {
      all: Math.max(...seen.map(({ all }) => all)),
      withWriter: Math.max(...seen.map(({ withWriter }) => withWriter)),
    }
  }
  const mixed = (i) => ({ mode: i < 2 ? 'exclusive' : 'shared' })

  test('under load a writer is always alone, and always served', async () => {
    expect((await mostCompany(mixed)).withWriter).toBe(1)
  })

  test('under load 2 permits admit at most 2', async () => {
    expect((await mostCompany(() => ({ permits: 2 }))).all).toBeLessThanOrEqual(2)
  })

  test('control: without the lock there is company', async () => {
    const { all, withWriter } = await mostCompany(mixed, false)
    expect(all).toBeGreaterThan(2)
    expect(withWriter).toBeGreaterThan(1)
  })
})

describe('permits', () => {
  test('8 simultaneous attempts at 3 permits get exactly 3', async () => {
    const target = newTarget()
    const all = await actors(8)
    for (let trial = 0; trial < 30; trial++) {
      const won = await Promise.all(all.map((each) => each.run(tryHold, target, { permits: 3 })))
      expect(won.filter(Boolean)).toHaveLength(3)
      await Promise.all(all.filter((_, i) => won[i]).map((winner) => winner.run(release)))
    }
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test("keep a writer out, refuse another N, and free a killed holder's", async () => {
    const target = newTarget()
    const [a, b, c] = await actors(3)
    await a.run(hold, target, { permits: 2 })
    await b.run(hold, target, { permits: 2 })
    expect(await tryAcquire(target)).toBeNull()
    const error = await failure(acquire(target, { permits: 3 }))
    expect(error.code).toBe('ELOCKPERMITS')
    expect(error.message).toMatch(/2 permits.*asks for 3/)
    const third = c.run(hold, target, { permits: 2 })
    await c.heard('waiting')
    await a.kill()
    expect(await third).toBe(true)
  })
})

describe('several locks at once', () => {
  test('do not deadlock, whatever order they are named in', async () => {
    const [a, b, c] = [newTarget(), newTarget(), newTarget()]
    const spin = async (x, targets) => {
      let turns = 0
      while (turns < 100) await x.lock.withLock(targets, () => turns++)
      return turns
    }
    const orders = [
      [a, b, c],
      [c, b, a],
      [b, a],
      [c, a, c],
    ]
    const all = await actors(4)
    expect(await Promise.all(all.map((each, i) => each.run(spin, orders[i])))).toEqual([100, 100, 100, 100])
  })

  test('control: taken one by one in opposite orders, they do', async () => {
    const [a, b] = [newTarget(), newTarget()]
    const [p, q] = await actors(2)
    await Promise.all([p.run(hold, a), q.run(hold, b)])
    const errors = await Promise.all(
      [p.run(hold, b, { timeout: 100 }), q.run(hold, a, { timeout: 100 })].map(failure),
    )
    expect(errors.map(({ code }) => code)).toEqual(['ELOCKTIMEOUT', 'ELOCKTIMEOUT'])
  })

  test('are all taken or none', async () => {
    const [a, b] = [newTarget(), newTarget()].sort()
    await (await actor()).run(hold, b)
    expect(await tryAcquire([a, b])).toBeNull()
    expect(await failure(acquire([b, a], { timeout: 20 }))).toMatchObject({
      code: 'ELOCKTIMEOUT',
      path: `${b}.lock`,
    })
    expect(readdirSync(dirname(a))).toEqual([])
  })
})
