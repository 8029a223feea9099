// What proves that a holder is there, or is not, when its pid alone does not.
import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { acquire, inspect, tryAcquire, tryAcquireSync } from '@x/lock'
import { describe, expect } from 'vitest'
import { actor, CONTAINER, failure, until } from '../../support/actor.js'
import { hold, newTarget, release, tryHold } from '../../support/locking.js'
import { namespaces, procfs, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

const everything = (target) => readdirSync(dirname(target), { recursive: true })
const age = (target, seconds = 1) => {
  for (const name of everything(target)) utimesSync(join(dirname(target), name), seconds, seconds)
}
const listens = (target) => everything(target).some((name) => /socket\.1\.[1-9]/.test(name))

function copyOf(target, flag) {
  const copy = join(scratch(), 'copy')
  expect(spawnSync('cp', [flag, dirname(target), copy]).status).toBe(0)
  return join(copy, 'data')
}

describe('a record that nobody holds, though its owner lives', () => {
  const check = testWith(procfs)

  for (const options of [{}, { mode: 'shared' }, { permits: 1 }]) {
    check(
      `is stale at once in a copy of ${JSON.stringify(options)}, while the original stays held`,
      async () => {
        const target = newTarget()
        await (await actor()).run(hold, target, options)
        const copy = copyOf(target, '-r')
        const attempt = options.permits ? options : {}
        expect((await inspect(copy)).holders).toEqual([])
        await (await tryAcquire(copy, attempt)).release()
        expect(await tryAcquire(target, attempt)).toBeNull()
      },
    )
  }

  check('is stale in a copy of our own lock', async () => {
    const target = newTarget()
    const lock = await acquire(target)
    await tryAcquireSync(copyOf(target, '-a')).release()
    await lock.release()
  })

  const KEEPS_ITS_INODE = {
    'hard-linked': (target) => copyOf(target, '-al'),
    moved(target) {
      const moved = newTarget()
      renameSync(`${target}.lock`, `${moved}.lock`)
      return moved
    },
  }
  for (const [how, carry] of Object.entries(KEEPS_ITS_INODE)) {
    check(`is stale where it was ${how}, once it is closed and silent`, async () => {
      const [target, holder] = [newTarget(), await actor()]
      await holder.run(hold, target, { lease: 1e9 })
      const other = carry(target)
      utimesSync(`${other}.lock`, 1, 1)
      expect(await tryAcquire(other)).toBeNull()
      await holder.run(release).catch(() => {})
      utimesSync(`${other}.lock`, 1, 1)
      await (await tryAcquire(other)).release()
    })
  }

  check('is stale once silent if it names no inode, as those of version 0.1 do not', async () => {
    const [target, copy] = [newTarget(), newTarget()]
    await (await actor()).run(hold, target)
    const { inode, ...record } = JSON.parse(readFileSync(`${target}.lock`, 'utf8'))
    expect(inode).toMatch(/^\d+$/)
    writeFileSync(`${copy}.lock`, `${JSON.stringify(record)}\n`, { mode: 0o444 })
    age(copy)
    await (await tryAcquire(copy)).release()
  })
})

testWith(procfs)('a caller that cannot write its record names the file, and leaves nothing', async () => {
  const target = newTarget()
  const acquireOnFullDisk = (x, target) => {
    x.intercept(({ name }, proceed) => {
      if (name === 'write') throw Object.assign(new Error('ENOSPC: no space'), { code: 'ENOSPC' })
      return proceed()
    })
    x.lock.acquireSync(target)
  }
  const error = await failure((await actor()).run(acquireOnFullDisk, target))
  expect(error).toMatchObject({ code: 'ENOSPC', message: expect.stringContaining(`${target}.lock`) })
  expect(everything(target)).toEqual([])
})

testWith(procfs)('a holder that is killed while it makes its socket leaves nothing for long', async () => {
  const [target, holder] = [newTarget(), await actor()]
  await holder.run((x) => {
    x.fs.renameSync = () => [x.say('bound'), x.freeze()]
  })
  await holder.run(hold, target)
  await holder.heard('bound')
  await holder.kill()
  await (await acquire(target)).release()
  expect(everything(target)).toEqual([])
})

describe('a holder in another container that has held for a while', () => {
  const check = testWith(namespaces)
  const prefix = [...CONTAINER, '--net']

  /** The directory's path is longer than a socket's may be. */
  async function lasting(options) {
    const directory = join(scratch(), 'long'.repeat(30))
    mkdirSync(directory)
    const target = join(directory, 'data')
    const holder = await actor({ prefix })
    await holder.run(hold, target, { lease: 1e9, ...options })
    await until(() => listens(target))
    return { target, holder }
  }
  async function freeze(holder) {
    holder.run((x) => [x.say('frozen'), x.freeze()])
    await holder.heard('frozen')
  }

  for (const [options, attempt] of [
    [{}, tryAcquire],
    [{ mode: 'shared' }, tryAcquireSync],
  ]) {
    check(`${attempt.name} leaves a paused ${JSON.stringify(options)}, and replaces a dead one`, async () => {
      const { target, holder } = await lasting(options)
      await freeze(holder)
      age(target)
      // More attempts than the socket's backlog holds.
      for (let i = 0; i < 600; i++) expect(await attempt(target)).toBeNull()
      age(target, Date.now() / 1000)
      await holder.kill()
      let lock
      await until(async () => (lock = await attempt(target)))
      expect(lock.recovered).toBe(true)
      await lock.release()
      expect(everything(target)).toEqual([])
    })
  }

  check('control: without its socket, a paused one is robbed', async () => {
    const { target, holder } = await lasting({})
    await freeze(holder)
    renameSync(`${target}.lock.d`, join(scratch(), 'away'))
    age(target)
    await (await tryAcquire(target)).release()
  })

  check('is not taken for dead because a copy of its socket refuses', async () => {
    const { target, holder } = await lasting({})
    const copy = copyOf(target, '-a')
    holder.run((x, copy) => x.lock.withLockSync(copy, () => [x.say('frozen'), x.freeze()]), copy)
    await holder.heard('frozen')
    expect(listens(copy)).toBe(true)
    expect(await tryAcquire(copy)).toBeNull()
  })

  check('leaves nothing when it lets go, and a short hold makes no socket', async () => {
    const { target, holder } = await lasting({})
    await holder.run(release)
    expect(everything(target)).toEqual([])
    const briefly = (x, target) => x.lock.withLockSync(target, () => x.fs.existsSync(`${target}.lock.d`))
    expect(await holder.run(briefly, target)).toBe(false)
    expect(await holder.run(tryHold, target)).toBe(true)
  })
})
