import { spawnSync } from 'node:child_process'
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { hostname } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { pathToFileURL } from 'node:url'
import {
  acquire,
  acquireSync,
  inspect,
  inspectSync,
  LockError,
  tryAcquire,
  tryAcquireSync,
  withLock,
  withLockSync,
} from '@x/lock'
import { lockfile } from '@x/lock/lockfile'
import { describe, expect, test } from 'vitest'
import { failure } from '../support/actor.js'
import { newTarget } from '../support/locking.js'
import { posix, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

describe('a handle', () => {
  test('releases once, however often it is asked', async () => {
    const target = newTarget()
    const first = await acquire(target)
    await Promise.all([first.release(), first.release()])
    const second = acquireSync(target)
    await first.release()
    second.assertHeld()
    expect(second.release()).toBeUndefined()
    expect(() => second.assertHeld()).toThrow(/has been released/)
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test('is released by `await using` and `using`', async () => {
    const target = newTarget()
    {
      await using lock = await acquire(target)
      expect(lock.mode).toBe('exclusive')
      expect(tryAcquireSync(target)).toBeNull()
    }
    {
      using lock = acquireSync(target, { timeout: 0 })
      expect(lock.recovered).toBe(false)
    }
    expect(inspectSync(target).locked).toBe(false)
  })
})

describe('withLock', () => {
  test("gives the callback's result or error, and releases either way", async () => {
    const target = newTarget()
    const problem = new Error('mine')
    expect(await withLock(target, async () => 1)).toBe(1)
    expect(withLockSync(target, () => 2)).toBe(2)
    await expect(withLock(target, () => Promise.reject(problem))).rejects.toBe(problem)
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test('says so if the lock was lost meanwhile', async () => {
    const target = newTarget()
    await expect(withLock(target, () => rmSync(`${target}.lock`))).rejects.toMatchObject({
      code: 'ELOCKLOST',
    })
  })

  test('the sync form refuses a promise', () => {
    const target = newTarget()
    expect(() => withLockSync(target, () => Promise.reject(new Error('unheard')))).toThrow(
      /returned a promise/,
    )
    expect(readdirSync(dirname(target))).toEqual([])
  })
})

describe('giving up', () => {
  test('a timeout names the holder, and says that it is this process', async () => {
    const target = newTarget()
    await using _ = await acquire(target, { label: 'migrate\u001b[2J' })
    const error = await failure(acquire(target, { timeout: 10 }))
    expect(error).toBeInstanceOf(LockError)
    expect(error).toMatchObject({ code: 'ELOCKTIMEOUT', path: `${target}.lock` })
    expect(error.holders).toEqual([
      {
        pid: process.pid,
        host: hostname(),
        mode: 'exclusive',
        label: 'migrate\u001b[2J',
        since: expect.any(Date),
      },
    ])
    expect(error.message).toMatch(new RegExp(`pid ${process.pid} .*migrate.*This very process`))
    expect(error.message).not.toContain('\u001b')
  })

  test('a timeout of 0 never queues, and still gets a free lock beside other callers', async () => {
    const target = newTarget()
    const both = await Promise.all([1, 2].map(() => acquire(target, { mode: 'shared', timeout: 0 })))
    let waited = false
    await failure(acquire(target, { timeout: 0, onWait: () => (waited = true) }))
    expect(waited).toBe(false)
    for (const lock of both) await lock.release()
  })

  test("an abort rejects with the signal's reason, wherever the caller stands", async () => {
    const target = newTarget()
    const reason = new Error('enough')
    await expect(acquire(target, { signal: AbortSignal.abort(reason) })).rejects.toBe(reason)
    const lock = await acquire(target)
    const controller = new AbortController()
    const { signal } = controller
    const waiters = [
      acquire(target, { signal }),
      acquire(target, { signal, onWait: () => controller.abort(reason) }),
    ]
    expect(await Promise.all(waiters.map(failure))).toEqual([reason, reason])
    expect(readdirSync(dirname(target))).toEqual(['data.lock'])
    await lock.release()
  })

  test('a sync wait that only this thread could end is EDEADLK', async () => {
    for (const [held, wanted] of [
      [{}, {}],
      [{ mode: 'shared' }, {}],
      [{}, { mode: 'shared' }],
      [{ permits: 1 }, { permits: 1 }],
    ]) {
      const target = newTarget()
      await using _ = await acquire(target, held)
      expect(() => acquireSync(target, wanted)).toThrow(expect.objectContaining({ code: 'EDEADLK' }))
    }
  })

  test('a lock that a slow backend grants too late is released', async () => {
    let grant
    const released = new Promise((release) => {
      grant = { release }
    })
    const controller = new AbortController()
    const attempt = () =>
      new Promise((resolve) => setImmediate(() => [controller.abort(), setImmediate(resolve, grant)]))
    const backend = { name: 'slow', supports: { files: false, shared: false, sync: false }, attempt }
    expect((await failure(acquire('name', { backend, signal: controller.signal }))).name).toBe('AbortError')
    await released
  })
})

describe('the target', () => {
  testWith(posix)('is one lock however it is spelt', async () => {
    const dir = scratch()
    mkdirSync(join(dir, 'real/deep'), { recursive: true })
    symlinkSync('real', join(dir, 'alias'))
    symlinkSync('real/deep', join(dir, 'shortcut'))
    symlinkSync('alias/data', join(dir, 'dangling'))
    symlinkSync(join(dir, 'dangling'), join(dir, 'chain'))
    const target = join(dir, 'real/data')
    await using _ = await acquire(target)
    const spellings = [
      'alias/data',
      'dangling',
      'chain',
      'shortcut/../data',
      'real/./data/',
      'real/missing/../data',
    ]
    for (const path of [
      ...spellings.map((each) => `${dir}/${each}`),
      relative('.', target),
      pathToFileURL(target),
    ]) {
      expect(await tryAcquire(path), String(path)).toBeNull()
    }
    // The hold may have lasted long enough to make its side directory.
    const names = readdirSync(join(dir, 'real')).filter((name) => name !== 'data.lock.d')
    expect(names).toEqual(['data.lock', 'deep'])
  })

  testWith(posix)('in a loop of links is ELOOP', async () => {
    const target = newTarget()
    symlinkSync('data', target)
    await expect(acquire(target)).rejects.toMatchObject({ code: 'ELOOP' })
  })

  test('gets its missing parents from a lock, but not from inspect', async () => {
    const dir = scratch()
    expect(await inspect(join(dir, 'a/b/data'))).toEqual({ locked: false, holders: [], waiters: [] })
    expect(readdirSync(dir)).toEqual([])
    await withLock(join(dir, 'a/b/data'), () => expect(existsSync(join(dir, 'a/b/data.lock'))).toBe(true))
  })

  test.each(['n'.repeat(254), `${'é'.repeat(127)}`, 'n'.repeat(249)])(
    'may have a name of up to 255 bytes (%#)',
    async (stem) => {
      const dir = scratch()
      await withLock(
        join(dir, `${stem}a`),
        async () => {
          expect(await tryAcquire(join(dir, `${stem}a`))).toBeNull()
          await withLock(join(dir, `${stem}b`), () => {}, { timeout: 0 })
        },
        { mode: 'shared' },
      )
      expect(readdirSync(dir)).toEqual([])
    },
  )
})

describe('what is no lock is left alone', () => {
  const things = {
    "a package manager's data": [(path) => writeFileSync(path, '# yarn lockfile v1\n'), 'ELOCKFOREIGN'],
    'read-only data': [(path) => writeFileSync(path, '{"version":"4"}', { mode: 0o444 }), 'ELOCKFOREIGN'],
    'a later format': [(path) => writeFileSync(path, '{"x-lock":2}\n', { mode: 0o444 }), 'ELOCKFOREIGN'],
    'a directory with files': [(path) => mkdirSync(join(path, 'x'), { recursive: true }), 'ELOCKFOREIGN'],
    'a symlink': [(path) => symlinkSync('elsewhere', path), 'ELOCKFOREIGN'],
    'a FIFO': [(path) => spawnSync('mkfifo', [path]), 'ELOCKFOREIGN'],
    "flock(1)'s empty file": [(path) => writeFileSync(path, ''), 'ELOCKBACKEND'],
  }
  for (const [what, [make, code]] of Object.entries(things)) {
    testWith(posix)(what, async () => {
      const target = newTarget()
      make(`${target}.lock`)
      const { ino, size } = lstatSync(`${target}.lock`)
      for (const mode of ['exclusive', 'shared'])
        await expect(acquire(target, { mode })).rejects.toMatchObject({ code })
      await withLock(target, () => {}, { lockPath: `${target}.other` })
      expect(lstatSync(`${target}.lock`)).toMatchObject({ ino, size })
      expect(readdirSync(dirname(target))).toEqual(['data.lock'])
    })
  }
})

test('lockPath is the lock, whatever the target', async () => {
  const lockPath = join(scratch(), 'locks/one')
  await using _ = await acquire('a', { lockPath, label: 'mine' })
  expect(await tryAcquire('b', { lockPath })).toBeNull()
  expect((await inspect('c', { lockPath })).holders).toMatchObject([{ label: 'mine' }])
  expect(JSON.parse(readFileSync(lockPath, 'utf8'))).toMatchObject({
    'x-lock': 1,
    pid: process.pid,
    lease: 10_000,
  })
})

describe('bad input is refused by name', () => {
  test.each([
    [{ timeout: -1 }, /"timeout" must be a number of milliseconds.*got -1/],
    [{ timeout: '5' }, /"timeout" must be .*got "5"/],
    [{ timeout: Number.NaN }, /"timeout" must be .*got NaN/],
    [{ mode: 'read' }, /"mode" must be "exclusive" or "shared"; got "read"/],
    [{ permits: 1.5 }, /"permits" must be an integer/],
    [{ permits: 2, mode: 'exclusive' }, /"permits" shares the lock/],
    [{ backend: lockfile }, /"backend" must be a backend.*got a function/],
    [{ signal: new AbortController() }, /"signal" must be an AbortSignal/],
    [{ label: 'x'.repeat(1001) }, /"label" must be a string of at most 1000/],
    [{ onWait: true }, /"onWait" must be a function/],
    [{ lockPath: '' }, /"lockPath" must be/],
    [{ retries: 3 }, /Unknown option "retries"; expected one of mode,/],
    [5000, /options must be an object; got 5000/],
  ])('%o', async (options, message) => {
    const target = newTarget()
    await expect(acquire(target, options)).rejects.toMatchObject({
      code: 'ERR_INVALID_ARG_VALUE',
      path: target,
      message: expect.stringMatching(message),
    })
    expect(() => acquireSync(target, options)).toThrow(message)
  })

  test.each([[''], [undefined], [[]], ['a\0b'], [[7]]])('the target %j', async (target) => {
    await expect(acquire(target)).rejects.toThrow(/target must be/)
  })

  test('a lease that is too short to keep', () => {
    expect(() => lockfile({ lease: 5 })).toThrow(/"lease" must be an integer from 100/)
  })
})
