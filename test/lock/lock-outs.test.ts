// What must not keep a caller out.
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { acquire, tryAcquire, withLock } from '@x/lock'
import properLockfile from 'proper-lockfile'
import { describe, expect, test } from 'vitest'
import { actor, failure } from '../support/actor.js'
import { newTarget } from '../support/locking.js'
import { posix, procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

describe("proper-lockfile's directory", () => {
  function silentFor(hours) {
    const [target, then] = [newTarget(), new Date(Date.now() - hours * 3_600_000)]
    fs.mkdirSync(`${target}.lock`)
    fs.utimesSync(`${target}.lock`, then, then)
    return target
  }

  test('is waited for until its holder lets go', async () => {
    const target = newTarget()
    const release = await properLockfile.lock(target, { realpath: false })
    expect(await withLock(target, (lock) => lock.recovered, { onWait: () => release() })).toBe(false)
  })

  test('is left alone after an hour, by an error that says what it is', async () => {
    const target = silentFor(1)
    const error = await failure(acquire(target, { timeout: 5 }))
    expect(error).toMatchObject({ code: 'ELOCKTIMEOUT', message: expect.stringContaining('proper-lockfile') })
    expect(fs.statSync(`${target}.lock`).isDirectory()).toBe(true)
  })

  test.each(['exclusive', 'shared'])('is cleared after a day, for an %s caller', async (mode) => {
    const target = silentFor(24)
    expect(await withLock(target, (lock) => lock.recovered, { mode, timeout: 0 })).toBe(true)
    expect(fs.readdirSync(dirname(target))).toEqual([])
  })
})

for (const options of [{}, { mode: 'shared' }, { permits: 1 }]) {
  testWith(posix)(
    `a lock ${JSON.stringify(options)} that moved with its directory is free once it is let go`,
    async () => {
      const [target, moved] = [newTarget(), join(scratch(), 'moved', 'data')]
      const lock = await acquire(target, options)
      fs.renameSync(dirname(target), dirname(moved))
      expect(await tryAcquire(moved)).toBeNull()
      await lock.release()
      expect(await withLock(moved, (lock) => lock.recovered, { timeout: 0 })).toBe(true)
    },
  )
}

test("a drive whose files the system cannot name, as WinFsp's, can be locked and written", async () => {
  const target = newTarget()
  const write = async (x, target) => {
    const refuse = () => {
      throw Object.assign(new Error('UNKNOWN: unknown error, realpath'), { code: 'UNKNOWN' })
    }
    x.fs.realpathSync.native = refuse
    x.fs.promises.realpath = async () => refuse()
    await x.require('@x/write-file-atomic')(target, '[]')
    await (await x.require('@x/proper-lockfile').lock(target))()
    return x.json.mutate(target, (list) => void list.push(1))
  }
  expect(await (await actor()).run(write, target)).toEqual([1])
})

test("a lock file that another's probe has met between its creation and its lock is made again", async () => {
  const target = newTarget()
  const acquireOnce = async (x, target, mode) => {
    const restore = x.intercept(({ name, args }, proceed) => {
      if (name !== 'open' || args[2] !== 0o444) return proceed()
      restore()
      x.fs.closeSync(proceed())
      throw Object.assign(new Error('EAGAIN'), { code: 'EAGAIN' })
    })
    await (await x.lock.tryAcquire(target, { mode })).release()
  }
  const caller = await actor()
  for (const mode of ['exclusive', 'shared']) await caller.run(acquireOnce, target, mode)
  expect(fs.readdirSync(dirname(target))).toEqual([])
})

describe('an empty, writable file on a network disk', () => {
  /** With `isCrossed`, it takes the place of a lock between a waiter's stat and its open, as a failed creation on Samba. */
  const meet = (x, target, isCrossed) => {
    const path = `${target}.lock`
    x.fs.writeFileSync(path, isCrossed ? '{"x-lock":' : '')
    x.intercept(x.asNetworkDisk, ({ name, args }, proceed) => {
      if (name === 'open' && args[0] === path && args[1] !== 'wx' && x.fs.statSync(path).size > 0)
        x.fs.truncateSync(path)
      return proceed()
    })
    return x.outcomeOf(() => x.lock.withLock(target, () => {}))
  }

  testWith(procfs)('is taken over by the waiter whose open has crossed its creation', async () => {
    expect(await (await actor()).run(meet, newTarget(), true)).toEqual({ code: 'ok' })
  })

  testWith(procfs)("control: any other is some other program's", async () => {
    expect(await (await actor()).run(meet, newTarget(), false)).toMatchObject({ code: 'ELOCKBACKEND' })
  })
})
