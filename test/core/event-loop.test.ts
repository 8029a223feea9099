import { describe, expect, test } from 'vitest'
import { actor } from '../support/actor.js'
import { newTarget } from '../support/locking.js'
import { procfs, testWith } from '../support/needs.js'

/** Runs in an actor. Gives the operations that async calls made on the event loop, outside /proc. */
async function blockingOperations(x, target, network, method = 'mutate') {
  const blocking = new Set()
  x.intercept(
    network ? x.asNetworkDisk : x.weakenings.none,
    ({ name, args, path, blocking: blocks }, proceed) => {
      const large = (name === 'read' || name === 'write') && args[3] > 1 << 20
      if (blocks && !path?.startsWith('/proc')) blocking.add(large ? `large ${name}` : name)
      return proceed()
    },
  )
  const big = { text: 'x'.repeat(2 << 20) }
  await x.json[method](target, () => big, { initial: {} })
  await x.json.read(target)
  await x.file.writeFile(`${target}.d/plain`, big.text)
  await x.json.transaction([target, `${target}2`], ([, second]) => void Object.assign(second, big), {
    initial: {},
  })
  await Promise.all(
    [{}, { mode: 'shared' }, { permits: 1 }, {}].map((options) => x.lock.withLock(target, () => {}, options)),
  )
  await x.lock.inspect(target)
  await x.file.transformFile(target, (_, context) => context.remove())
  return [...blocking]
}

describe('async calls', () => {
  const check = testWith(procfs)
  const SLOW = ['fsync', 'large read', 'large write', 'statfs']

  check('make only quick operations directly on a local disk', async () => {
    const blocking = await (await actor()).run(blockingOperations, newTarget(), false)
    expect(blocking).toContain('open')
    expect(blocking.filter((name) => SLOW.includes(name))).toEqual([])
  })

  check('make none directly on a network disk', async () => {
    expect(await (await actor()).run(blockingOperations, newTarget(), true)).toEqual([])
  })

  check('control: a sync call is seen to block', async () => {
    expect(await (await actor()).run(blockingOperations, newTarget(), true, 'mutateSync')).toContain('fsync')
  })
})

describe('a tight loop lets a timer run', () => {
  const timerRuns = async (x, target, kind) => {
    const once = {
      withLock: () => x.lock.withLock(target, () => {}),
      read: () => x.json.read(target),
      mutate: () => x.json.mutate(target, (document) => void document.n++, { fsync: false }),
      writeFile: () => x.file.writeFile(target, '{}', { fsync: false }),
      control: async () => x.lock.withLockSync(target, () => {}),
    }[kind]
    await x.json.write(target, { n: 0 })
    await once()
    let fired = false
    setTimeout(() => (fired = true), 1)
    // Short of the two seconds after which a call asks about its disk in the thread pool again.
    for (const end = Date.now() + 500; !fired && Date.now() < end; ) await once()
    await once()
    return fired
  }

  test.each(['withLock', 'read', 'mutate', 'writeFile'])('of %s', async (kind) => {
    expect(await (await actor()).run(timerRuns, newTarget(), kind)).toBe(true)
  })

  test('control: not one of calls that never yield', async () => {
    expect(await (await actor()).run(timerRuns, newTarget(), 'control')).toBe(false)
  })
})
