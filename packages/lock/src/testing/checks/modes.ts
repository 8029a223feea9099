// Shared and counted holds, for a backend that offers them.
import { mkdirSync } from 'node:fs'
import type { meet } from '../../testing-actor.js'
import {
  type Check,
  contend,
  counts,
  ensure,
  FOR_EVER,
  mustArriveInTurn,
  mustFail,
  mustGet,
  mustNotGet,
  mustQueue,
  type Setup,
  SHARED,
  shares,
  WATCH_MS,
} from './check.js'

const [ONE, TWO] = [{ permits: 1 }, { permits: 2 }]
/** A gap in a downgrade can only be found by trying to get into it. */
const DOWNGRADES = 25
const VISITS = 25

/** All three keep taking the lock, each with its own options. `judge` is given whom each met inside. */
function meetings(setup: Setup, options: object[], judge: (met: string[][]) => void): Promise<void> {
  const { a, b, c, target } = setup
  const room = `${target}.room`
  return contend(setup, async () => {
    mkdirSync(room, { recursive: true })
    const visitors = await Promise.all(
      [a, b, c].map((child, at) =>
        child.call<Awaited<ReturnType<typeof meet>>>('meet', target, room, options[at], VISITS),
      ),
    )
    judge(visitors.map(({ met }) => met))
    return visitors.map(({ keptOut }) => keptOut)
  })
}

export const MODE_CHECKS: Check[] = [
  {
    name: 'admits shared holders together, and never beside an exclusive one',
    applies: shares,
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free lock', SHARED)
      await mustGet(b, target, 'a second shared hold', SHARED)
      await mustNotGet(c, target, 'an exclusive hold beside two shared ones')
      await a.call('release')
      await mustQueue(c, target)
      await b.call('release')
      await c.call('arrive')
      await mustFail(
        a.call('take', target, { ...SHARED, timeout: WATCH_MS }),
        'ELOCKTIMEOUT',
        'A shared wait behind a writer',
      )
      for (const child of [a, b]) await mustQueue(child, target, SHARED)
      await c.call('release')
      await Promise.all([a.call('arrive'), b.call('arrive')])
    },
  },
  {
    name: "frees a killed sharer's hold, and no other",
    applies: shares,
    async run({ a, b, c, target }) {
      for (const child of [a, b]) await mustGet(child, target, 'a shared hold', SHARED)
      await a.kill()
      await mustFail(
        c.call('take', target, { timeout: WATCH_MS }),
        'ELOCKTIMEOUT',
        'A wait behind a live sharer',
      )
      await b.call('release')
      await c.call('take', target, FOR_EVER)
    },
  },
  {
    name: 'keeps sharers and a writer apart under contention',
    applies: shares,
    async run(setup) {
      await meetings(setup, [{}, SHARED, SHARED], ([byWriter = [], ...bySharers]) => {
        const met = byWriter.length > 0 || bySharers.flat().some((name) => name.startsWith('exclusive'))
        ensure(!met, 'an exclusive holder and a shared one were in together')
      })
    },
  },
  {
    name: 'keeps to the number of permits under contention',
    applies: counts,
    async run(setup) {
      await meetings(setup, [ONE, ONE, ONE], (met) =>
        ensure(met.flat().length === 0, 'two held the only permit together'),
      )
    },
  },
  {
    name: 'counts permits',
    applies: counts,
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'one of two permits', TWO)
      await mustNotGet(c, target, 'an exclusive hold beside a permit')
      await mustFail(c.call('tryTake', target, { permits: 3 }), 'ELOCKPERMITS', 'Asking with another number')
      await mustGet(b, target, 'the second of two permits', TWO)
      await mustFail(
        c.call('take', target, { ...TWO, timeout: WATCH_MS }),
        'ELOCKTIMEOUT',
        'A wait for a third permit',
      )
      await mustQueue(c, target, TWO)
      await a.call('release')
      await c.call('arrive')
      await mustNotGet(a, target, 'a third of two permits', TWO)
    },
  },
  {
    name: "gives a killed holder's permit to one waiter",
    applies: counts,
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free permit', ONE)
      for (const child of [b, c]) await mustQueue(child, target, ONE)
      await a.kill()
      await mustArriveInTurn([b, c])
    },
  },
  {
    name: 'downgrades to a shared hold with no gap',
    applies: ({ downgrades }) => downgrades,
    async run({ a, b, c, target }) {
      for (let round = 0; round < DOWNGRADES; round++) {
        await mustGet(a, target, 'a free lock')
        await b.call('startTrying', target)
        const failure = await a.call('downgrade').catch((error: Error) => error)
        ensure(!(await b.call('stopTrying')), 'an exclusive hold was granted during a downgrade')
        if (failure) throw failure
        await mustGet(c, target, 'a shared hold beside a downgraded one', SHARED)
        await c.call('release')
        await mustNotGet(b, target, 'an exclusive hold beside a downgraded one')
        await a.call('release')
      }
    },
  },
]
