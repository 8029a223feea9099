import { explore, race } from '@x/lock/testing'
import { describe, expect, test } from 'vitest'
import { failure } from '../../support/actor.js'
import { bugs, fixture, inDirectory } from './bugs.js'

const acting = (act) => ({ module: fixture('steps'), data: { act }, ...inDirectory().place, invariant() {} })

function counting(data, more = {}) {
  const { place, read } = inDirectory({ count: '0' })
  const invariant = ({ results }) => read('count') === String(results.length)
  return { module: fixture('counter'), data, ...place, invariant, ...more }
}

test('a lost update is found, replayed, and gone after its fix', async () => {
  const name = 'the lost update of env.json'
  const error = await failure(bugs[name](false))
  expect(error).toMatchObject({ code: 'ERACEORDER', cause: { message: 'BUG' } })
  expect(error.message).toContain(`replay: '${error.order}'`)
  expect(await failure(bugs[name](false, { replay: error.order }))).toMatchObject({ order: error.order })
  expect(await bugs[name](true)).toMatchObject({ presumed: 0 })
})

test('every order is run once, and with "kill" so is every kill', async () => {
  const { place, read } = inDirectory()
  const logs = []
  const options = { ...acting('log'), ...place, invariant: () => logs.push(read('log').trim()) }
  const whole = ['0a 0b 1a 1b', '0a 1a 0b 1b', '0a 1a 1b 0b', '1a 0a 0b 1b', '1a 0a 1b 0b', '1a 1b 0a 0b']
  expect(await explore(options)).toEqual({ orders: 6, presumed: 0 })
  expect(logs.splice(0).sort()).toEqual(whole)
  expect(await explore({ ...options, kill: true })).toEqual({ orders: 18, presumed: 0 })
  const cut = ['0b', '1b'].flatMap((step) => whole.map((log) => log.replace(` ${step}`, '')))
  expect(logs.sort()).toEqual([...whole, ...cut].sort())
})

test('a failure tells its story, and its order passes on the fix', async () => {
  const { message, order } = await failure(explore(counting({}, { replay: '0 1 0 1' })))
  expect(message.split('\n')).toEqual([
    'This order fails:',
    '  worker 0 waits at "read"',
    '  worker 1 waits at "read"',
    '  worker 0 ended',
    '  worker 1 ended',
    'The invariant gave false.',
    "To run it again, add { replay: '0 1 0 1' }.",
  ])
  expect(await explore(counting({ lock: 'ours' }, { replay: order }))).toEqual({ orders: 1, presumed: 0 })
})

describe('a worker that is blocked', () => {
  // With so much patience, only a report from the lock itself can end these.
  const patience = 1e9

  test.each(['ours', 'sync'])('on a lock of ours is known to be, with kills too: %s', async (lock) => {
    expect(await explore(counting({ lock }, { patience, kill: true }))).toEqual({ orders: 12, presumed: 0 })
  })

  test('is the third to ask for one of two permits, and not the second', async () => {
    const during = async (racers) => {
      const states = await Promise.all(racers.map((racer) => racer.reachedOrBlocked('read')))
      expect(states.sort()).toEqual(['blocked', 'reached', 'reached'])
    }
    const { invariant, ...options } = counting({ lock: 'ours', options: { permits: 2 } })
    await race({ ...options, processes: 3, patience, during })
  })

  test("on anybody else's lock is presumed to be, and the report says so", async () => {
    const { presumed } = await explore(counting({ lock: 'foreign' }, { patience: 50 }))
    expect(presumed).toBeGreaterThan(0)
  })

  test('is not one that is merely slower than the patience', async () => {
    const { place, read } = inDirectory({ count: '0' })
    const counts = []
    const invariant = () => counts.push(read('count'))
    const options = counting({ slow: { index: 0, ms: 150 } }, { ...place, patience: 60, invariant })
    expect(await explore(options)).toEqual({ orders: 6, presumed: 0 })
    expect(counts.sort().join('')).toBe('111122')
  })
})

test('a hang says who waits for what: a deadlock, and reached() for a racer that a lock keeps out', async () => {
  const { invariant, ...options } = counting({ lock: 'ours' })
  const during = (racers) => Promise.all(racers.map((racer) => racer.reached('read')))
  const [deadlock, inVain] = await Promise.all([
    failure(explore({ ...acting('deadlock'), timeout: 3000 })),
    failure(race({ ...options, processes: 2, timeout: 3000, during })),
  ])
  expect(deadlock).toMatchObject({ code: 'ERACEORDER', cause: { code: 'ERACETIMEOUT' } })
  expect(deadlock.message).toMatch(/0 is blocked on .*b\.lock.* 1 is blocked on .*a\.lock/)
  expect(inVain.message).toMatch(/is blocked on .*count\.lock\..* use reachedOrBlocked/)
})

test('a lock that a worker ends with is not held in the next order', async () => {
  expect(await explore({ ...acting('keep'), invariant: ({ results }) => results[0].value })).toMatchObject({
    orders: 2,
  })
})

test("a worker's error fails its order, whatever the invariant says", async () => {
  expect(await failure(explore(acting('fail')))).toMatchObject({
    order: '0 0 1 1',
    cause: { code: 'ENOSPC' },
  })
})

test('orders that were not tried are not passed', async () => {
  expect(await failure(explore({ ...acting('log'), maxOrders: 5 }))).toMatchObject({ code: 'ERACELIMIT' })
  await expect(explore(acting('spin'))).rejects.toThrow('Take the checkpoint out of a loop')
})

test('"fresh" leaves a worker no memory of the last order', async () => {
  const invariant = ({ results }) => results[0].value === 1
  await expect(explore({ ...acting('calls'), invariant })).rejects.toThrow('The invariant gave false')
  expect(await explore({ ...acting('calls'), invariant, fresh: true })).toMatchObject({ orders: 2 })
})

test.each([
  [undefined, 'Option "module" must be'],
  [{ module: 'a.js' }, 'Option "invariant" must be a function'],
  [{ module: 'a.js', invariant() {}, replay: '0, 1' }, 'an order, such as'],
  [{ module: 'a.js', invariant() {}, replay: '0 2' }, 'for this replay, must be an integer of 3 or more'],
  [{ module: 'a.js', invariant() {}, cwd: 'no/such/place' }, 'ENOENT'],
  [{ module: fixture('missing'), invariant() {} }, 'Cannot find module'],
])('bad input is refused: %#', async (options, message) => {
  await expect(explore(options as never)).rejects.toThrow(message)
})
