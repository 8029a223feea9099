import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { mutate } from '@x/atomic-json'
import { acquire, acquireSync, inspect, LockError, tryAcquire, withLock, withLockSync } from '@x/lock'
import { describe, expect, test } from 'vitest'
import { actor, failure } from '../../support/actor.js'
import { hold, newTarget } from '../../support/locking.js'

const reentrant = { reentrant: true }
const shared = { mode: 'shared' }

function gate() {
  let open
  return Object.assign(new Promise((resolve) => (open = resolve)), { open })
}

describe('a reentrant hold', () => {
  test('is joined at any depth, by sync and async calls, and ends with the outermost', async () => {
    const target = newTarget()
    const inner = () =>
      withLock(target, () => withLockSync(target, (lock) => lock.mode, shared), { timeout: 0 })
    await withLock(
      target,
      async (lock) => {
        expect(await inner()).toBe('shared')
        lock.assertHeld()
      },
      reentrant,
    )
    expect(withLockSync(target, () => withLockSync(target, () => 1), reentrant)).toBe(1)
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test('is joined by mutate, even while an outside one waits', async () => {
    const target = newTarget()
    const add = (name, lock) => mutate(target, (list) => void list.push(name), { initial: [], lock })
    const [entered, queued] = [gate(), gate()]
    const held = withLock(
      target,
      async () => {
        entered.open()
        await queued
        await Promise.all([add('a'), add('b')])
      },
      reentrant,
    )
    await entered
    await Promise.all([add('outside', { onWait: queued.open }), held])
    expect(JSON.parse(readFileSync(target, 'utf8'))).toEqual(['a', 'b', 'outside'])
  })

  /** Five increments at once, inside one hold. */
  async function countInside(guard) {
    const target = newTarget()
    let count = 0
    const increment = async () => {
      const seen = count
      await setImmediate()
      count = seen + 1
    }
    await withLock(target, () => Promise.all([1, 2, 3, 4, 5].map(() => guard(target, increment))), reentrant)
    return count
  }

  test('makes the calls that join it take turns', async () => expect(await countInside(withLock)).toBe(5))

  test('control: calls that merely pass lose updates', async () => {
    expect(await countInside((_, increment) => increment())).toBe(1)
  })

  test('is not joined from outside its callback, nor after its end', async () => {
    const target = newTarget()
    const [entered, done, ended] = [gate(), gate(), gate()]
    let straggler
    const held = withLock(
      target,
      () => {
        straggler = ended.then(() => tryAcquire(target))
        entered.open()
        return done
      },
      reentrant,
    )
    await entered
    expect(await tryAcquire(target)).toBeNull()
    done.open()
    await held
    await using _ = await acquire(target)
    ended.open()
    expect(await straggler).toBeNull()
  })

  test('lasts until a call that joined it has ended', async () => {
    const target = newTarget()
    const inner = await withLock(target, () => acquire(target), reentrant)
    expect((await inspect(target)).locked).toBe(true)
    await inner.release()
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test('that is shared is never joined by an exclusive request', async () => {
    const target = newTarget()
    const error = await failure(
      withLock(target, () => acquire(target, { timeout: 5 }), { ...shared, ...reentrant }),
    )
    expect(error).toMatchObject({
      code: 'ELOCKTIMEOUT',
      message: expect.stringContaining('never joins a shared'),
    })
  })

  test('lends its permit, its token and its loss', async () => {
    const target = newTarget()
    const permit = { permits: 1, timeout: 0 }
    await withLock(target, () => withLock(target, () => {}, permit), { ...permit, ...reentrant })
    const tokens = await withLock(
      target,
      async ({ token }) => [token, await withLock(target, (lock) => lock.token, { token: true })],
      { token: true, ...reentrant },
    )
    expect(tokens[1]).toBe(tokens[0])

    let onLost
    const attempt = (request) => {
      onLost = request.onLost
      return { release() {} }
    }
    const backend = { name: 'flaky', supports: { files: false, shared: false, sync: true }, attempt }
    const losing = (lock) => [onLost('it broke'), expect(lock.signal.aborted).toBe(true)]
    const inner = async () =>
      expect((await failure(withLock('a', losing, { backend }))).code).toBe('ELOCKLOST')
    await expect(withLock('a', inner, { backend, ...reentrant })).rejects.toMatchObject({ code: 'ELOCKLOST' })
  })

  test('covers only its own locks', async () => {
    const [mine, other] = [newTarget(), newTarget()]
    await using _ = await acquire(other)
    await withLock(mine, async () => expect(await tryAcquire([mine, other])).toBeNull(), reentrant)
    expect(readdirSync(dirname(mine))).toEqual([])
  })
})

test('without the option, the error names the caller as the holder, and the option', async () => {
  const target = newTarget()
  const error = await failure(withLock(target, () => acquire(target, { timeout: 5 })))
  expect(error.message).toMatch(/This very process holds it.*"reentrant: true"/)
  expect(() => withLockSync(target, () => acquireSync(target))).toThrow(/"reentrant: true"/)
  await using _ = await acquire(target)
  const fromChild = await failure((await actor()).run(hold, target, { timeout: 0 }))
  expect(fromChild.message).toMatch(/An ancestor of this process holds it.*x-lock run --reentrant/)
})

describe('a second copy of the package', () => {
  const other = createRequire(import.meta.url)('@x/lock')

  test('knows what this thread holds', async () => {
    expect(other.withLock).not.toBe(withLock)
    const target = newTarget()
    const error = await failure(withLock(target, () => other.withLockSync(target, () => {})))
    expect(error).toBeInstanceOf(LockError)
    expect(error.code).toBe('EDEADLK')
    expect(error.stack).toContain('reentry.test.ts')
    expect(await withLock(target, () => other.withLock(target, () => true, { timeout: 0 }), reentrant)).toBe(
      true,
    )
  })

  test('shares its shared hold, past a waiting writer', async () => {
    const target = newTarget()
    const writer = await actor()
    const outer = await acquire(target, shared)
    const written = writer.run(hold, target)
    await writer.heard('waiting')
    const inner = await other.acquire(target, { ...shared, timeout: 0 })
    await outer.release()
    await inner.release()
    await written
  })
})
