import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { tryAcquire, withLock } from '@x/lock'
import { describe, expect, test } from 'vitest'
import { actor } from '../../support/actor.js'
import { hold, newTarget } from '../../support/locking.js'

/** Runs in an actor. Deletes the lock's directories before the Nth file operation, and says how the call ended. */
function takeWithDeletion(x, target, { downgrade, blind, ...options }, step) {
  let count = 0
  const restore = x.intercept((_, proceed) => {
    if (++count === step)
      for (const end of ['d', 'token']) x.fs.rmSync(`${target}.lock.${end}`, { recursive: true, force: true })
    return proceed()
  })
  let code
  try {
    x.held = x.lock.acquireSync(target, { timeout: 5000, ...options })
    if (downgrade) x.held.downgrade()
  } catch (error) {
    code = error.code
  }
  restore()
  let believes = code === undefined
  try {
    if (believes && !blind) x.held.assertHeld()
  } catch (error) {
    believes = error.code !== 'ELOCKLOST'
  }
  return { hit: count >= step, code, believes }
}

/** What goes wrong, at each step in turn. */
async function sweep(options, prepare = () => {}) {
  const victim = await actor()
  const problems = []
  for (let step = 1, hit = true; hit; step++) {
    const target = newTarget()
    prepare(target)
    const outcome = await victim.run(takeWithDeletion, target, options, step)
    hit = outcome.hit
    if (outcome.code && outcome.code !== 'ELOCKLOST') problems.push(`${step}: failed with ${outcome.code}`)
    const rival = await tryAcquire(target, { permits: options.permits })
    if (rival && outcome.believes) problems.push(`${step}: two holders`)
    await rival?.release()
    await victim.run((x) => x.held?.release())
    await withLock(target, () => {}, { timeout: 0 })
    const left = readdirSync(dirname(target)).filter((name) => !name.endsWith('.token'))
    if (left.length > 0) problems.push(`${step}: left ${left}`)
    if (!hit) expect(step).toBeGreaterThan(5)
  }
  return problems
}

describe("with the lock's directories deleted at any step, a caller holds alone or is told", () => {
  test.each([[{}], [{ mode: 'shared' }], [{ permits: 1 }], [{ token: true }], [{ downgrade: true }]])(
    '%o',
    async (options) => {
      expect(await sweep(options)).toEqual([])
    },
  )

  test('in a takeover', async () => {
    const [target, holder] = [newTarget(), await actor()]
    await holder.run(hold, target)
    await holder.kill()
    const plant = (path) => writeFileSync(`${path}.lock`, readFileSync(`${target}.lock`), { mode: 0o444 })
    expect([...(await sweep({}, plant)), ...(await sweep({ mode: 'shared' }, plant))]).toEqual([])
  })

  test('control: a holder that never looks again is one of two', async () => {
    expect((await sweep({ downgrade: true, blind: true })).join()).toContain('two holders')
  })
})

test('a waiter whose ticket is deleted takes another, and is served', async () => {
  const target = newTarget()
  const waiter = await actor()
  let served
  await withLock(target, async () => {
    served = waiter.run(hold, target)
    await waiter.heard('waiting')
    await waiter.run((x, path) => x.fs.rmSync(path, { recursive: true, maxRetries: 5 }), `${target}.lock.d`)
  })
  expect(await served).toBe(false)
})
