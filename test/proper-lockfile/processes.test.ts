import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { race } from '@x/lock/testing'
import { describe, expect, test } from 'vitest'
import { actor } from '../support/actor.js'
import { posix, procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const [OURS, THEIRS] = ['@x/proper-lockfile', 'proper-lockfile']
const OLD = new Date(Date.now() - 3_600_000)

function place() {
  const dir = scratch()
  writeFileSync(join(dir, 'file'), '')
  return { dir, file: join(dir, 'file') }
}

/** A process that uses one of the two packages. */
async function user(name, file) {
  const child = await actor()
  const call = (method) =>
    child.run(
      async (x, name, method, file) => {
        const options = { stale: 600_000, onCompromised() {} }
        const result = await x
          .require(name)
          [method](file, options)
          .catch(({ code }) => code)
        return typeof result === 'function' ? 'held' : result
      },
      name,
      method,
      file,
    )
  return { ...child, call }
}

test("on a network disk, an unlock through the user's fs frees a lock that was taken without it", async () => {
  const [{ dir, file }, child] = [place(), await actor()]
  await child.run(async (x, file) => {
    x.intercept(x.asNetworkDisk)
    const { lock, unlock } = x.require('@x/proper-lockfile')
    await lock(file)
    await unlock(file, { fs: x.fs })
  }, file)
  expect(readdirSync(dir)).toEqual(['file'])
})

test('it and proper-lockfile keep each other out', async () => {
  const { dir, file } = place()
  const both = await Promise.all([user(OURS, file), user(THEIRS, file)])
  for (const [first, second] of [both, both.toReversed()]) {
    expect(await first.call('lock')).toBe('held')
    expect([await second.call('lock'), await second.call('check')]).toEqual(['ELOCKED', true])
    await first.call('unlock')
  }
  expect(readdirSync(dir)).toEqual(['file'])
})

describe.each([
  ['this package', OURS, true],
  ['control: proper-lockfile', THEIRS, false],
])('%s', (_, name, isOurs) => {
  testWith(procfs, posix)(`${isOurs ? 'spares' : 'robs'} a paused holder`, async () => {
    const { file } = place()
    const [first, second] = await Promise.all([user(name, file), user(name, file)])
    await first.call('lock')
    await first.stop()
    utimesSync(`${file}.lock`, OLD, OLD)
    expect([await second.call('check'), await second.call('lock')]).toEqual(
      isOurs ? [true, 'ELOCKED'] : [false, 'held'],
    )
  })

  testWith(procfs)(`${isOurs ? 'replaces' : 'waits for'} a dead holder`, async () => {
    const { file } = place()
    const [first, second] = await Promise.all([user(name, file), user(name, file)])
    await first.call('lock')
    await first.kill()
    expect([await second.call('check'), await second.call('lock')]).toEqual(
      isOurs ? [false, 'held'] : [true, 'ELOCKED'],
    )
  })

  test(`gives a stale lock to ${isOurs ? 'one' : 'both'} of two that judge it stale`, async () => {
    const { file } = place()
    const { results } = await race({
      module: new URL('takeover.js', import.meta.url),
      processes: 2,
      trials: 1,
      data: { name, file },
      before() {
        mkdirSync(`${file}.lock`)
        utimesSync(`${file}.lock`, OLD, OLD)
      },
      async during(racers) {
        await Promise.all(racers.map((racer) => racer.reached('judged')))
        racers[0].resume()
        await racers[0].done
      },
    })
    expect(results.filter(({ value }) => value)).toHaveLength(isOurs ? 1 : 2)
  })

  test(`installs ${isOurs ? 'no signal handler' : 'signal handlers'}, and releases at exit`, async () => {
    const { dir, file } = place()
    const child = await user(name, file)
    await child.call('lock')
    expect(await child.run(() => process.listenerCount('SIGTERM'))).toBe(isOurs ? 0 : 1)
    child.disconnect()
    await child.exited
    expect(readdirSync(dir)).toEqual(['file'])
  })
})

test('a holder whose renewal hangs is told before its own process takes the lock again', async () => {
  const child = await actor()
  const events = await child.run(
    async (x, name, file) => {
      const { lock } = x.require(name)
      const events = []
      // At 2,000 ms the disk is probed anew, which would give the event loop a turn and hide the order.
      await lock(file, {
        stale: 2500,
        fs: { ...x.fs, utimes() {} },
        onCompromised: ({ code }) => events.push(code),
      })
      await lock(file, { stale: 2500, retries: { forever: true, minTimeout: 50, factor: 1 } })
      return [...events, 'held']
    },
    OURS,
    place().file,
  )
  expect(events).toEqual(['ECOMPROMISED', 'held'])
})

testWith(procfs)('a directory in which a lock has been held for a while can be copied', async () => {
  const { dir, file } = place()
  const holdAndCopy = async (x, file, from, to) => {
    const release = await x.require('@x/proper-lockfile').lock(file)
    // A lock of the default backend that is taken later shows when a hold has lasted.
    await x.lock.acquire(`${to}/later`)
    while (!x.fs.existsSync(`${to}/later.lock.d`)) await new Promise(setImmediate)
    await x.fs.promises.cp(from, `${to}/copy`, { recursive: true }).finally(release)
    return x.fs.readdirSync(`${to}/copy`)
  }
  expect(await (await actor()).run(holdAndCopy, file, dir, scratch())).toContain('file')
})
