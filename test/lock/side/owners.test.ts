import { once } from 'node:events'
import {
  chmodSync,
  chownSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { acquire, inspect, tryAcquire } from '@x/lock'
import { describe, expect, onTestFinished, test } from 'vitest'
import { actor, actors, CONTAINER, failure, until } from '../../support/actor.js'
import { hold, holdNaively, newTarget, release, tryHold } from '../../support/locking.js'
import { namespaces, procfs, root, testWith } from '../../support/needs.js'

describe('worker threads', () => {
  function worker(body, workerData) {
    const source = `const { parentPort, workerData } = require('node:worker_threads'); const lock = require('@x/lock'); (${body})(lock, workerData, parentPort)`
    const thread = new Worker(source, { eval: true, workerData })
    onTestFinished(() => thread.terminate())
    return thread
  }

  async function count(locked) {
    const cells = new Int32Array(new SharedArrayBuffer(12))
    const add = (lock, { target, cells, locked }) => {
      const increment = () => {
        const seen = cells[0]
        Atomics.wait(cells, 1, 0, 0.2)
        cells[0] = seen + 1
      }
      for (Atomics.add(cells, 2, 1); Atomics.load(cells, 2) < 4; );
      for (let i = 0; i < 100; i++) locked ? lock.withLockSync(target, increment) : increment()
    }
    const data = { target: newTarget(), cells, locked }
    await Promise.all([1, 2, 3, 4].map(() => once(worker(add, data), 'exit')))
    return cells[0]
  }
  test('exclude each other', async () => expect(await count(true)).toBe(400))
  test('control: without the lock they lose updates', async () =>
    expect(await count(false)).toBeLessThan(400))

  testWith(procfs)("a terminated worker's lock is recovered, with no wait for a lease", async () => {
    const target = newTarget()
    const holdOn = (lock, target, port) => {
      lock.acquireSync(target)
      port.on('message', () => {}).postMessage('held')
    }
    const thread = worker(holdOn, target)
    await once(thread, 'message')
    expect(await tryAcquire(target)).toBeNull()
    await thread.terminate()
    const lock = await acquire(target, { timeout: 5000 })
    expect(lock.recovered).toBe(true)
    await lock.release()
  })
})

describe('a process that ends', () => {
  test.each([[{}], [{ mode: 'shared' }], [{ permits: 2 }]])(
    'by process.exit() releases %o',
    async (options) => {
      const target = newTarget()
      const holder = await actor()
      await holder.run(hold, target, options)
      holder.run(() => process.exit(3))
      expect(await holder.exited).toEqual([3, null])
      expect(readdirSync(dirname(target))).toEqual([])
    },
  )

  test('is not kept alive by a held lock, but is by a pending acquire', async () => {
    const target = newTarget()
    const waiter = await actor()
    const lock = await acquire(target)
    waiter.run((x, target) => {
      const onWait = () => x.say('waiting')
      x.lock.acquire(target, { onWait }).then(() => Object.assign(process, { exitCode: 7 }))
    }, target)
    await waiter.heard('waiting')
    waiter.disconnect()
    await failure(acquire(target, { timeout: 200 }))
    await lock.release()
    expect(await waiter.exited).toEqual([7, null])
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test('had no signal handlers from us', async () => {
    const target = newTarget()
    const signals = await (await actor()).run(async (x, target) => {
      await x.json.write(target, {})
      await x.lock.acquire(target)
      return process.eventNames().filter((name) => String(name).startsWith('SIG'))
    }, target)
    expect(signals).toEqual([])
  })
})

const SETUPS = {
  'with their own /proc': CONTAINER,
  "with the host's /proc": CONTAINER.filter((word) => word !== '--mount-proc'),
  // Some builds of Node find their own libraries through /proc.
  'with no /proc': [
    ...CONTAINER,
    'sh',
    '-c',
    'mount -t tmpfs none /proc && LD_LIBRARY_PATH="$0" exec "$@"',
    join(process.execPath, '../../lib'),
  ],
}

describe.each(Object.entries(SETUPS))('containers %s', (_, prefix) => {
  const check = testWith(namespaces)

  check('exclude each other, though both are PID 1 on one host name', async () => {
    const target = newTarget()
    const pair = await actors(2, { prefix })
    expect(await Promise.all(pair.map((each) => each.run(() => process.pid)))).toEqual([1, 1])
    writeFileSync(target, '0')
    const add = async (x, target) => {
      const increment = async () =>
        x.fs.writeFileSync(target, String(Number(await x.fs.promises.readFile(target)) + 1))
      for (let i = 0; i < 100; i++) await x.lock.withLock(target, increment)
    }
    await Promise.all(pair.map((each) => each.run(add, target)))
    expect(readFileSync(target, 'utf8')).toBe('200')
  })

  for (const options of [{}, { mode: 'shared' }, { permits: 1 }]) {
    check(
      `a recreated one gets past ${JSON.stringify(options)} within the lease, by tryAcquire alone`,
      async () => {
        const target = newTarget()
        const [old, next] = await actors(2, { prefix })
        await old.run(hold, target, { ...options, lease: 60_000 })
        await old.kill()
        // A hold that lasted has a socket, which would tell of the death at once.
        for (const name of readdirSync(dirname(target), { recursive: true })) {
          if (name.includes('/socket.')) rmSync(`${dirname(target)}/${name}`)
        }
        const attempt = options.permits ? options : {}
        expect(await next.run(tryHold, target, attempt)).toBe(false)
        const leaseAgo = new Date(Date.now() - 60_100)
        for (const name of readdirSync(dirname(target), { recursive: true })) {
          utimesSync(`${dirname(target)}/${name}`, leaseAgo, leaseAgo)
        }
        expect(await next.run(tryHold, target, attempt)).toBe(true)
        await next.run(release)
        expect(readdirSync(dirname(target))).toEqual([])
      },
    )
  }
})

describe('a holder in another container', () => {
  const check = testWith(namespaces)

  check('renews its lease', async () => {
    const target = newTarget()
    const holder = await actor({ prefix: CONTAINER })
    await holder.run(hold, target, { lease: 60_000 })
    const leaseAgo = new Date(Date.now() - 60_100)
    utimesSync(`${target}.lock`, leaseAgo, leaseAgo)
    await until(() => statSync(`${target}.lock`).mtimeMs > Date.now() - 30_000)
    expect(await tryAcquire(target)).toBeNull()
    expect((await inspect(target)).holders).toMatchObject([{ pid: 1 }])
  })

  check('that blocks past its lease loses the lock, and the fence keeps its write out', async () => {
    const target = newTarget()
    writeFileSync(target, '')
    const [slow, next] = await actors(2, { prefix: CONTAINER })
    const late = slow.run((x, target) => {
      const stall = (text) => [x.say('read'), x.freeze(), `${text}slow`][2]
      x.file.transformFileSync(target, stall, { lock: { backend: x.lockfile({ lease: 200 }) } })
    }, target)
    await slow.heard('read')
    await next.run((x, target) => x.file.transformFile(target, (text) => `${text}next`), target)
    slow.thaw()
    expect(await failure(late)).toMatchObject({ code: 'ELOCKLOST' })
    expect(readFileSync(target, 'utf8')).toBe('next')
  })

  check('control: a lock that goes by pid robs it', async () => {
    const target = newTarget()
    const [holder, thief] = [await actor(), await actor({ prefix: CONTAINER })]
    await holder.run(holdNaively, target)
    await thief.run(holdNaively, target, { stale: 'dead', timeout: 0 })
    expect(readFileSync(`${target}.lock`, 'utf8')).toBe('1')
  })
})

describe('users', () => {
  const check = testWith(root)
  const [owner, colleague] = [
    { uid: 61001, gid: 61000 },
    { uid: 61002, gid: 61000 },
  ]
  const increment = (x, target) =>
    x.json.mutate(target, (document) => void document.n++, { initial: { n: 0 }, mode: 0o660 })

  function targetIn(mode, { uid, gid }) {
    const target = newTarget()
    chownSync(dirname(target), uid, gid)
    chmodSync(dirname(target), mode)
    return target
  }

  check('two in one group share a directory', async () => {
    const target = targetIn(0o770, owner)
    const pair = [await actor({ user: owner }), await actor({ user: colleague })]
    await Promise.all(pair.map((each) => each.run(() => void process.umask(0o077))))
    await Promise.all(
      pair.map(async (each) => {
        for (let i = 0; i < 30; i++) await each.run(increment, target)
      }),
    )
    expect(JSON.parse(readFileSync(target, 'utf8'))).toEqual({ n: 60 })
    await pair[0].run(hold, target, { mode: 'shared' })
    await pair[0].kill()
    await pair[1].run(increment, target)
    expect(readdirSync(dirname(target))).toEqual(['data'])
  })

  check(
    "in a sticky directory they exclude each other, and another's stale lock or file is a clear error",
    async () => {
      const target = targetIn(0o1777, { uid: 0, gid: 0 })
      const [first, second] = [await actor({ user: owner }), await actor({ user: colleague })]
      await first.run(increment, target)
      const refusal = { code: 'EPERM', message: expect.stringContaining('not sticky') }
      expect(await failure(second.run(increment, target))).toMatchObject(refusal)

      await first.run(hold, target)
      const waited = second.run(hold, target)
      await second.heard('waiting')
      await first.run(release)
      await waited
      await second.kill()
      expect(await failure(first.run(hold, target))).toMatchObject(refusal)
      expect(JSON.parse(readFileSync(target, 'utf8'))).toEqual({ n: 1 })
    },
  )
})
