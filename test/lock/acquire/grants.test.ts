import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { acquire, acquireSync, inspect, tryAcquire, withLock } from '@x/lock'
import { describe, expect, test } from 'vitest'
import { actor, actors, failure } from '../../support/actor.js'
import { hold, newTarget, release } from '../../support/locking.js'

const shared = { mode: 'shared' }
const drawn = (target) => withLock(target, (lock) => lock.token, { token: true })
const remote = (grant, supports) => ({
  name: 'remote',
  supports: { files: false, shared: true, sync: false, ...supports },
  attempt: (request) => ({ release() {}, ...grant(request) }),
})

describe('tokens', () => {
  test('rise with each grant, through a kill, a clock that is set back and a deleted counter', async () => {
    const target = newTarget()
    const holder = await actor()
    const tokens = [await drawn(target), await drawn(target)]
    await holder.run(hold, target, { token: true })
    tokens.push(await holder.run((x) => x.held.token))
    await holder.kill()
    tokens.push(await drawn(target))
    rmSync(`${target}.lock.token`, { recursive: true })
    await setTimeout(2)
    tokens.push(await drawn(target))
    const future = 2n ** 70n
    writeFileSync(`${target}.lock.token/token.1.${future}`, '')
    tokens.push(future, await drawn(target), await drawn(target))
    expect(tokens.filter((token, i) => i > 0 && !(token > tokens[i - 1]))).toEqual([])
    expect(readdirSync(`${target}.lock.token`)).toEqual(['.gitignore', `token.1.${tokens.at(-1)}`])
  })

  /** A holder is robbed after it has read the counter, which is ahead of the clock. */
  async function robbedWhileDrawing(weakened) {
    const target = newTarget()
    mkdirSync(`${target}.lock.token`)
    writeFileSync(`${target}.lock.token/token.1.${2n ** 70n}`, '')
    const slow = await actor()
    const pauseAndDraw = (x, target, weakened) => {
      let mine
      let listings = 0
      x.intercept(({ name, path }, proceed) => {
        const result = proceed()
        if (name === 'lstat' && path === `${target}.lock` && weakened) {
          mine ??= result
          return mine
        }
        if (name === 'readdir' && path.endsWith('.token') && ++listings === 1) [x.say('paused'), x.freeze()]
        return result
      })
      return x.lock.acquireSync(target, { token: true }).token
    }
    const late = slow.run(pauseAndDraw, target, weakened).catch(({ code }) => code)
    await slow.heard('paused')
    rmSync(`${target}.lock`)
    const tokens = [await drawn(target), await drawn(target)]
    slow.thaw()
    return { late: await late, tokens, next: await drawn(target) }
  }

  test('are not given to a holder that lost the lock while it drew, nor set back by it', async () => {
    const { late, tokens, next } = await robbedWhileDrawing(false)
    expect(late).toBe('ELOCKLOST')
    expect(next).toBe(tokens[1] + 1n)
  })

  test('control: one that does not look again gets a token that was used', async () => {
    const { late, tokens } = await robbedWhileDrawing(true)
    expect(tokens).toContain(late)
  })

  test('are refused where they would mean nothing, and cost nothing unless asked for', async () => {
    const [a, b] = [newTarget(), newTarget()]
    await expect(acquire(a, { token: true, ...shared })).rejects.toThrow(/"token" needs an exclusive lock/)
    await expect(acquire([a, b], { token: true })).rejects.toThrow(/"token" needs one lock/)
    await expect(acquire('a', { token: true, backend: remote(() => {}) })).rejects.toMatchObject({
      code: 'ELOCKBACKEND',
    })
    expect(await withLock(a, (lock) => lock.token)).toBeUndefined()
    expect(readdirSync(dirname(a))).toEqual([])
  })
})

describe('downgrade', () => {
  /** Whether a writer could have entered after any file operation of the change from exclusive to shared. */
  async function hasGap(change) {
    const target = newTarget()
    const holder = await actor()
    const stepped = holder.run(
      (x, target, change) => {
        const lock = x.lock.acquireSync(target)
        const restore = x.intercept((_, proceed) => [proceed(), x.say('step', true), x.freeze()][0])
        if (change === 'downgrade') lock.downgrade()
        else [lock.release(), x.lock.tryAcquireSync(target, { mode: 'shared' })]
        restore()
        x.say('step', false)
      },
      target,
      change,
    )
    for (let more = true; more; holder.thaw()) {
      more = await holder.heard('step')
      await using writer = await tryAcquire(target)
      if (writer) return true
    }
    await stepped
    return false
  }

  test('leaves no gap for a writer', async () => expect(await hasGap('downgrade')).toBe(false))
  test('control: a release and a new request do', async () => expect(await hasGap('release')).toBe(true))

  test('lets waiting readers in, here and elsewhere', async () => {
    const target = newTarget()
    const reader = await actor()
    const lock = await acquire(target, { label: 'build' })
    const waiting = [reader.run(hold, target, shared)]
    await reader.heard('waiting')
    await new Promise((onWait) => waiting.push(withLock(target, () => {}, { ...shared, onWait })))
    await Promise.all([lock.downgrade(), lock.downgrade(), ...waiting])
    expect(lock.mode).toBe('shared')
    expect((await inspect(target)).holders).toContainEqual(
      expect.objectContaining({ ...shared, label: 'build' }),
    )
    await Promise.all([reader.run(release), lock.release()])
    expect(readdirSync(dirname(target))).toEqual([])
    await expect(lock.downgrade()).rejects.toMatchObject({ code: 'ELOCKLOST' })
  })

  test('fails for a lock that is lost, for a backend without it, and under a call that joined', async () => {
    const target = newTarget()
    using lost = acquireSync(target)
    rmSync(`${target}.lock`)
    expect(() => lost.downgrade()).toThrow(expect.objectContaining({ code: 'ELOCKLOST' }))
    expect(readdirSync(dirname(target))).toEqual([])

    await using plain = await acquire('a', { backend: remote(() => {}) })
    expect([(await failure(plain.downgrade())).code, plain.mode]).toEqual(['ELOCKBACKEND', 'exclusive'])
    const nested = withLock(target, (lock) => withLock(target, lock.downgrade), { reentrant: true })
    await expect(nested).rejects.toMatchObject({ code: 'EDEADLK' })
  })
})

describe('a backend without files', () => {
  test('is asked by assertHeld(), which a caller need not await', async () => {
    const backend = remote(({ onLost }) => ({
      verify: () => setTimeout(1).then(() => onLost('the key is gone')),
    }))
    await using awaited = await acquire('a', { backend })
    await expect(awaited.assertHeld()).rejects.toMatchObject({ code: 'ELOCKLOST' })
    await using unawaited = await acquire('b', { backend })
    unawaited.assertHeld()
    await new Promise((resolve) => unawaited.signal.addEventListener('abort', resolve))
    expect(() => unawaited.assertHeld()).toThrow(/the key is gone/)
  })

  test('gives its own tokens, permits and waiters', async () => {
    const backend = remote(
      ({ token, permits }) => ({ token: token ? 7n : undefined, recovered: permits === 3 }),
      {
        token: true,
        permits: true,
      },
    )
    expect(await withLock('a', (lock) => lock.token, { backend, token: true })).toBe(7n)
    expect(await withLock('a', (lock) => lock.recovered, { backend, permits: 3 })).toBe(true)
    Object.assign(backend, { inspect: async () => [], waiters: async () => [shared] })
    expect((await inspect('a', { backend })).waiters).toEqual([shared])
  })
})

test('inspect lists the waiters in order, but not one that has been served or killed', async () => {
  const target = newTarget()
  const all = await actors(4)
  const lock = await acquire(target)
  const options = [{}, { ...shared, label: 'report' }, {}, { permits: 2 }]
  const turns = []
  for (const [i, each] of all.entries()) {
    turns.push(each.run(hold, target, options[i]))
    await each.heard('waiting')
  }
  await all[2].kill()
  const behind = [
    { pid: all[1].pid, ...shared, label: 'report' },
    { pid: all[3].pid, ...shared },
  ]
  expect((await inspect(target)).waiters).toMatchObject([{ pid: all[0].pid, mode: 'exclusive' }, ...behind])
  await lock.release()
  await turns[0]
  expect(await inspect(target)).toMatchObject({ holders: [{ pid: all[0].pid }], waiters: behind })
  expect(await all[0].run((x, target) => x.lock.inspect(target), target)).toMatchObject({ waiters: behind })
})

describe('shared holds that always overlap', () => {
  /** Runs in an actor: each hold lasts until the next has begun, or has been kept waiting. */
  async function overlap(x, target, style) {
    const shared = { mode: 'shared' }
    const pause = () => x.require('node:timers/promises').setTimeout(5)
    const styles = {
      plain: (body, onWait) => x.lock.withLock(target, body, { ...shared, onWait }),
      nested: (body, onWait) => styles.plain(() => pause().then(() => styles.plain(body)), onWait),
      handles: (body, onWait) =>
        x.lock.acquire(target, { ...shared, onWait }).then((lock) => body().then(lock.release)),
      // A sync request cannot wait for its own thread, and so always joins.
      sync: (body) =>
        Promise.resolve(x.lock.acquireSync(target, shared)).then((lock) => body().then(lock.release)),
    }
    for (let endLast = () => x.say('reading'); ; await pause()) {
      const end = endLast
      const ended = new Promise((resolve) => (endLast = resolve))
      await new Promise((begun) => styles[style](() => [begun(), ended][1], begun))
      end()
    }
  }

  async function write(style, timeout) {
    const target = newTarget()
    const reader = await actor()
    reader.run(overlap, target, style)
    await reader.heard('reading')
    return withLock(target, () => 'written', { timeout }).catch(({ code }) => code)
  }

  test.each(['plain', 'nested', 'handles'])('let a writer in (%s)', async (style) => {
    expect(await write(style, 20_000)).toBe('written')
  })

  test('control: those that always join keep it out', async () => {
    expect(await write('sync', 700)).toBe('ELOCKTIMEOUT')
  })

  test('still admit a request that an earlier one waits for', async () => {
    const target = newTarget()
    const writer = await actor()
    const first = await acquire(target, shared)
    await (await acquire(target, shared)).release()
    const written = writer.run(hold, target)
    await writer.heard('waiting')
    await setTimeout(210)
    const second = await acquire(target, { ...shared, timeout: 0 })
    await first.release()
    expect(await tryAcquire(target, shared)).toBeNull()
    const third = await acquire(target, shared)
    await Promise.all([second.release(), third.release(), written])
  })
})
