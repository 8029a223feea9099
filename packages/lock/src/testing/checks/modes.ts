// Shared and counted holds, for a backend that offers them.
import { mkdirSync } from 'node:fs'
import type { meet } from '../../testing-actor.js'
import { ensure } from './actor.js'
import { type Check, checks, contend, counts, mustPassToOne, type Setup, SHARED, shares } from './check.js'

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

const SHARED_CHECKS: Check[] = checks(shares, {
  async 'admits shared holders together, and never beside an exclusive one'({ a, b, c }) {
    await a.mustGet('a free lock', SHARED)
    await b.mustGet('a second shared hold', SHARED)
    await c.mustNotGet('an exclusive hold beside two shared ones')
    await a.call('release')
    await c.mustQueue()
    await b.call('release')
    await c.call('arrive')
    await a.mustTimeOut('A shared wait behind a writer', SHARED)
    for (const child of [a, b]) await child.mustQueue(SHARED)
    await c.call('release')
    await Promise.all([a.call('arrive'), b.call('arrive')])
  },
  async "frees a killed sharer's hold, and no other"({ a, b, c }) {
    for (const child of [a, b]) await child.mustGet('a shared hold', SHARED)
    await a.kill()
    await c.mustTimeOut('A wait behind a live sharer')
    await b.call('release')
    await c.take()
  },
  async 'keeps sharers and a writer apart under contention'(setup) {
    await meetings(setup, [{}, SHARED, SHARED], ([byWriter = [], ...bySharers]) => {
      const met = byWriter.length > 0 || bySharers.flat().some((name) => name.startsWith('exclusive'))
      ensure(!met, 'an exclusive holder and a shared one were in together')
    })
  },
})

const PERMIT_CHECKS: Check[] = checks(counts, {
  async 'keeps to the number of permits under contention'(setup) {
    await meetings(setup, [ONE, ONE, ONE], (met) =>
      ensure(met.flat().length === 0, 'two held the only permit together'),
    )
  },
  async 'counts permits'({ a, b, c }) {
    await a.mustGet('one of two permits', TWO)
    await c.mustNotGet('an exclusive hold beside a permit')
    await c.mustFail('Asking with another number', 'ELOCKPERMITS', 'tryTake', { permits: 3 })
    await b.mustGet('the second of two permits', TWO)
    await c.mustTimeOut('A wait for a third permit', TWO)
    await c.mustQueue(TWO)
    await a.call('release')
    await c.call('arrive')
    await a.mustNotGet('a third of two permits', TWO)
  },
  "gives a killed holder's permit to one waiter": (setup) => mustPassToOne(setup, 'a free permit', ONE),
})

const DOWNGRADE_CHECKS: Check[] = checks(({ downgrades }) => downgrades, {
  async 'downgrades to a shared hold with no gap'({ a, b, c, target }) {
    for (let round = 0; round < DOWNGRADES; round++) {
      await a.mustGet('a free lock')
      await b.call('startTrying', target)
      const failure = await a.call('downgrade').catch((error: Error) => error)
      ensure(!(await b.call('stopTrying')), 'an exclusive hold was granted during a downgrade')
      if (failure) throw failure
      await c.mustGet('a shared hold beside a downgraded one', SHARED)
      await c.call('release')
      await b.mustNotGet('an exclusive hold beside a downgraded one')
      await a.call('release')
    }
  },
})

export const MODE_CHECKS: Check[] = [...SHARED_CHECKS, ...PERMIT_CHECKS, ...DOWNGRADE_CHECKS]
