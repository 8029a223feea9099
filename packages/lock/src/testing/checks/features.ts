// What a backend may offer besides its modes.
import type { LockStatus } from '../../api.js'
import type { Holder } from '../../backend.js'
import { delay } from '../waiting.js'
import { type Check, ensure, FOR_EVER, mustFail, mustGet, mustNotGet, mustQueue, shares } from './check.js'

const TOKEN = { token: true, ...FOR_EVER }

export const FEATURE_CHECKS: Check[] = [
  {
    name: 'serves sync calls',
    applies: ({ supports }) => supports.sync,
    async run({ a, b, target }) {
      await a.call('takeSync', target, { timeout: 0 })
      await mustFail(
        b.call('takeSync', target, { timeout: 50 }),
        'ELOCKTIMEOUT',
        'A sync wait for a held lock',
      )
      await Promise.all([b.call('takeSync', target, FOR_EVER), a.call('release')])
      await mustNotGet(a, target, "a sync caller's lock")
    },
  },
  {
    name: 'shows who holds the lock',
    applies: ({ inspects }) => inspects,
    async run({ a, b, target, traits }) {
      const seen = async (): Promise<Holder[]> => (await b.call<LockStatus>('status', target)).holders
      for (const mode of shares(traits) ? ['exclusive', 'shared'] : ['exclusive']) {
        ensure((await seen()).length === 0, 'a free lock has holders')
        await mustGet(a, target, 'a free lock', { mode, label: 'checking' })
        const holders = await seen()
        const { mode: shown, pid = a.pid, label = 'checking' } = holders[0] ?? {}
        const right = holders.length === 1 && shown === mode && pid === a.pid && label === 'checking'
        ensure(right, `pid ${a.pid} has the only, ${mode}, hold; inspect gave ${JSON.stringify(holders)}`)
        await a.call('release')
      }
    },
  },
  {
    name: 'lists its waiters, and serves them in that order',
    applies: ({ supports, inspects, listsWaiters }) => inspects && (supports.files || listsWaiters),
    async run({ a, b, c, target }) {
      const listed = async (): Promise<Holder[]> => (await a.call<LockStatus>('status', target)).waiters
      await mustGet(a, target, 'a free lock')
      for (const [ahead, child] of [b, c].entries()) {
        await mustQueue(child, target)
        while ((await listed()).length <= ahead) await delay(10)
      }
      const waiters = await listed()
      const right = waiters.length === 2 && [b, c].every(({ pid }, at) => (waiters[at]?.pid ?? pid) === pid)
      ensure(right, `pid ${b.pid} and then ${c.pid} wait; inspect gave ${JSON.stringify(waiters)}`)
      const arrivals = [b, c].map((child) => child.call('arrive').then(() => child))
      const [first] = await Promise.all([Promise.race(arrivals), a.call('release')])
      ensure(first === b, 'the later waiter was served first')
      await Promise.all([...arrivals, b.call('release')])
      ensure((await listed()).length === 0, 'a waiter that was served is still listed')
    },
  },
  {
    name: 'gives a greater token with each grant, through a kill',
    applies: ({ supports }) => supports.files || Boolean(supports.token),
    async run({ a, b, c, target }) {
      const tokens: bigint[] = []
      for (const child of [a, b, a]) {
        await a.call('release').then(() => b.call('release'))
        await child.call('take', target, TOKEN)
        tokens.push(await child.call('token'))
      }
      await mustQueue(b, target, TOKEN)
      await a.call('release')
      await b.call('arrive')
      tokens.push(await b.call('token'))
      await b.kill()
      await c.call('take', target, TOKEN)
      tokens.push(await c.call('token'))
      const rising = tokens.every(
        (token, at) => typeof token === 'bigint' && token > (tokens[at - 1] ?? -Infinity),
      )
      ensure(rising, `five grants, the last after a kill, had the tokens ${tokens.join(', ')}`)
    },
  },
]
