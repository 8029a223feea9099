// What a backend may offer besides its modes.
import type { LockStatus } from '../../api.js'
import type { Holder } from '../../backend.js'
import { delay } from '../waiting.js'
import { ensure } from './actor.js'
import { type Check, checks, shares } from './check.js'

const TOKEN = { token: true }

export const FEATURE_CHECKS: Check[] = [
  ...checks(({ supports }) => supports.sync, {
    async 'serves sync calls'({ a, b, target }) {
      await a.call('takeSync', target, { timeout: 0 })
      await b.mustTimeOut('A sync wait for a held lock', {}, 'takeSync')
      await Promise.all([b.call('takeSync', target, { timeout: Infinity }), a.call('release')])
      await a.mustNotGet("a sync caller's lock")
    },
  }),
  ...checks(({ inspects }) => inspects, {
    async 'shows who holds the lock'({ a, b, target, traits }) {
      const seen = async (): Promise<Holder[]> => (await b.call<LockStatus>('status', target)).holders
      for (const mode of shares(traits) ? ['exclusive', 'shared'] : ['exclusive']) {
        ensure((await seen()).length === 0, 'a free lock has holders')
        await a.mustGet('a free lock', { mode, label: 'checking' })
        const holders = await seen()
        const { mode: shown, pid = a.pid, label = 'checking' } = holders[0] ?? {}
        const right = holders.length === 1 && shown === mode && pid === a.pid && label === 'checking'
        ensure(right, `pid ${a.pid} has the only, ${mode}, hold; inspect gave ${JSON.stringify(holders)}`)
        await a.call('release')
      }
    },
  }),
  ...checks(({ supports, inspects, listsWaiters }) => inspects && (supports.files || listsWaiters), {
    async 'lists its waiters, and serves them in that order'({ a, b, c, target }) {
      const listed = async (): Promise<Holder[]> => (await a.call<LockStatus>('status', target)).waiters
      await a.mustGet('a free lock')
      for (const [ahead, child] of [b, c].entries()) {
        await child.mustQueue()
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
  }),
  ...checks(({ supports }) => supports.files || Boolean(supports.token), {
    async 'gives a greater token with each grant, through a kill'({ a, b, c }) {
      const tokens: bigint[] = []
      for (const child of [a, b, a]) {
        await a.call('release').then(() => b.call('release'))
        await child.take(TOKEN)
        tokens.push(await child.call('token'))
      }
      await b.mustQueue(TOKEN)
      await a.call('release')
      await b.call('arrive')
      tokens.push(await b.call('token'))
      await b.kill()
      await c.take(TOKEN)
      tokens.push(await c.call('token'))
      const rising = tokens.every(
        (token, at) => typeof token === 'bigint' && token > (tokens[at - 1] ?? -Infinity),
      )
      ensure(rising, `five grants, the last after a kill, had the tokens ${tokens.join(', ')}`)
    },
  }),
]
