// Ours is told from another program's by being read-only, and on Windows a takeover must first make it writable.
import { chmodSync, readFileSync, utimesSync, writeFileSync } from 'node:fs'
import { read } from '@x/atomic-json'
import { acquire } from '@x/lock'
import { expect, test } from 'vitest'
import { actor, actors } from '../support/actor.js'
import { newTarget, tryHold } from '../support/locking.js'

/** What a process leaves that dies between creating its lock file and writing to it. */
function unfinished() {
  const target = newTarget()
  writeFileSync(`${target}.lock`, '')
  utimesSync(`${target}.lock`, 1, 1)
  chmodSync(`${target}.lock`, 0o444)
  return target
}

async function expectRecovery(target) {
  const lock = await acquire(target)
  await lock.release()
  expect(lock.recovered).toBe(true)
}

test("another program's is left, though a waiter's ticket has made the side directory", async () => {
  const target = newTarget()
  writeFileSync(`${target}.lock`, '')
  await expect(acquire(target)).rejects.toMatchObject({ code: 'ELOCKBACKEND' })
  expect(readFileSync(`${target}.lock`, 'utf8')).toBe('')
})

test('ours is still taken over after a takeover whose rename was refused', async () => {
  const [target, first] = [unfinished(), await actor()]
  await first.run(
    (x) =>
      void x.intercept(({ name }, proceed) => {
        if (name === 'rename') throw Object.assign(new Error('EBUSY'), { code: 'EBUSY' })
        return proceed()
      }),
  )
  expect(await first.run(tryHold, target)).toBe(false)
  await expectRecovery(target)
})

test('ours is still taken over after a takeover that was killed at its rename', async () => {
  const [target, first] = [unfinished(), await actor()]
  await first.run(
    (x) =>
      void x.intercept(({ name }, proceed) =>
        name === 'rename' ? [x.say('renaming'), x.freeze()] : proceed(),
      ),
  )
  first.run(tryHold, target).catch(() => {})
  await first.heard('renaming')
  await first.kill()
  await expectRecovery(target)
})

test('ours lets through all who come at once', async () => {
  const all = await actors(4)
  const increment = (x, target) => x.json.mutate(target, (data) => void data.n++, { initial: { n: 0 } })
  for (let round = 0; round < 10; round++) {
    const target = unfinished()
    await Promise.all(all.map((each) => each.run(increment, target)))
    expect(await read(target)).toEqual({ n: 4 })
  }
})
