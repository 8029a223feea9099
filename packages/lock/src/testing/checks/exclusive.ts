// What every backend must do.
import { readFileSync, writeFileSync } from 'node:fs'
import {
  type Check,
  contend,
  ensure,
  FOR_EVER,
  mustArriveInTurn,
  mustFail,
  mustGet,
  mustNotGet,
  mustQueue,
  WATCH_MS,
} from './check.js'

const TAKEOVERS = 20

export const EXCLUDES: Check = {
  name: 'admits one holder',
  async run({ a, b, target }) {
    await mustGet(a, target, 'a free lock')
    await mustNotGet(b, target, "another process's lock")
    await mustNotGet(a, target, "the process's own lock")
    await mustNotGet(b, target, "another process's lock, after its holder's second attempt,")
  },
}

export const RECOVERS: Check = {
  name: "gives a killed holder's lock to one waiter",
  async run({ a, b, c, target }) {
    await mustGet(a, target, 'a free lock')
    for (const child of [b, c]) await mustQueue(child, target)
    await a.kill()
    await mustArriveInTurn([b, c])
  },
}

export const LOSES_NOTHING: Check = {
  name: 'loses no update',
  async run(setup) {
    const { a, b, c, target } = setup
    const [file, times] = [`${target}.count`, 40]
    await contend(setup, async () => {
      writeFileSync(file, '0')
      const keptOut = await Promise.all(
        [a, b, c].map((child) => child.call<number>('increment', target, file, times)),
      )
      const count = Number(readFileSync(file, 'utf8'))
      ensure(count === 3 * times, `${3 * times} increments came to ${count}`)
      return keptOut
    })
  },
}

export const EXCLUSIVE_CHECKS: Check[] = [
  {
    name: 'grants a free lock, and frees it on release',
    async run({ a, b, target }) {
      for (const child of [a, a, b]) {
        ensure(!(await child.call('take', target, { timeout: 0 })), '"recovered" is set, but nobody died')
        await child.call('assertHeld')
        await child.call('release')
      }
    },
  },
  EXCLUDES,
  {
    name: 'keeps different locks apart',
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free lock')
      await mustGet(b, `${target} é'`, 'a lock with another name')
      await b.call('release')
      await mustNotGet(c, target, 'a held lock, after the release of another,')
    },
  },
  {
    name: 'hands the lock to a waiter',
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free lock')
      await mustQueue(b, target)
      await a.call('release')
      await b.call('arrive')
      await mustNotGet(c, target, "the waiter's lock")
    },
  },
  {
    name: 'holds nothing after a timeout or an abort',
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free lock')
      await mustFail(b.call('take', target, { timeout: WATCH_MS }), 'ELOCKTIMEOUT', 'A wait for a held lock')
      await mustQueue(b, target)
      await mustFail(b.call('abort'), 'called off', 'An aborted wait')
      await a.call('release')
      await c.call('take', target, FOR_EVER)
    },
  },
  RECOVERS,
  {
    // Waiters take turns, so it is newcomers that show a takeover made of two steps.
    name: "gives a killed holder's lock to one of two that come at once",
    async run({ a, b, c, target }) {
      const locks = Array.from({ length: TAKEOVERS }, (_, round) => `${target}-${round}`)
      for (const lock of [...locks, target]) await mustGet(a, lock, 'a free lock')
      await a.kill()
      await b.call('take', target, FOR_EVER)
      for (const lock of locks) {
        const granted = await Promise.all([b, c].map((child) => child.call('tryTake', lock)))
        ensure(granted.includes(false), 'both were granted the lock')
        for (const child of [b, c]) await child.call('release')
      }
    },
  },
  {
    name: 'passes over a killed waiter',
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free lock')
      for (const child of [b, c]) await mustQueue(child, target)
      await b.kill()
      await a.call('release')
      await c.call('arrive')
    },
  },
  {
    name: 'keeps no process alive, and frees its lock when it ends',
    async run({ a, b, target }) {
      await mustGet(a, target, 'a free lock')
      await a.call('retire')
      await a.exited
      await b.call('take', target, FOR_EVER)
    },
  },
  LOSES_NOTHING,
]
