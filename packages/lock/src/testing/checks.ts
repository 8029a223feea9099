// What every backend must do. Each check has a target of its own, and three processes that hold nothing.
import { readFileSync, writeFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import { codeOf } from '@x/core'
import type { Holder } from '../backend.js'
import type { Traits } from '../testing-actor.js'
import { type Child, HAS_GROUPS } from './child.js'

export interface Stage {
  a: Child
  b: Child
  c: Child
  target: string
  traits: Traits
}

export interface Check {
  name: string
  /** False if the backend or the platform does not offer what it checks. */
  applies?(traits: Traits): boolean
  run(stage: Stage): Promise<void>
}

const SHARED = { mode: 'shared' }
const FOR_EVER = { timeout: Number.POSITIVE_INFINITY }
/** How long a waiter is given to get in where it must not. */
const WATCH_MS = 200
const shares = ({ supports }: Traits): boolean => supports.shared

function ensure(condition: unknown, otherwise: string): void {
  if (!condition) throw new Error(otherwise)
}

async function mustFail(call: Promise<unknown>, code: string, what: string): Promise<void> {
  const got = await call.then(
    () => 'success',
    (error) => codeOf(error) ?? error.message,
  )
  ensure(got === code, `${what} must end in ${code}; got ${got}`)
}

async function mustGet(child: Child, target: string, what: string, options?: object): Promise<void> {
  ensure(await child.call('tryTake', target, options), `${what} was refused`)
}

async function mustNotGet(child: Child, target: string, what: string, options?: object): Promise<void> {
  ensure(!(await child.call('tryTake', target, options)), `${what} was granted`)
}

async function mustQueue(child: Child, target: string, options?: object): Promise<void> {
  ensure(await child.call('queue', target, options), 'a lock that is held was granted again')
}

export const CHECKS: Check[] = [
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
  {
    name: 'admits one holder',
    async run({ a, b, target }) {
      await mustGet(a, target, 'a free lock')
      await mustNotGet(b, target, "another process's lock")
      await mustNotGet(a, target, "the process's own lock")
      await mustNotGet(b, target, "another process's lock, after its holder's second attempt,")
    },
  },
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
  {
    name: "gives a killed holder's lock to one waiter",
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free lock')
      for (const child of [b, c]) await mustQueue(child, target)
      await a.kill()
      const arrived: Child[] = []
      const arrivals = [b, c].map(async (child) => arrived.push(await child.call('arrive').then(() => child)))
      await Promise.race(arrivals)
      await Promise.race([Promise.all(arrivals), delay(WATCH_MS)])
      ensure(arrived.length === 1, 'both waiters were granted the lock')
      await arrived[0]?.call('release')
      await Promise.all(arrivals)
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
    name: 'leaves a paused holder its lock, or tells it of the loss',
    applies: () => HAS_GROUPS,
    async run({ a, b, c, target }) {
      await mustGet(a, target, 'a free lock')
      a.pause()
      const robbed = await b.call('take', target, { timeout: WATCH_MS }).then(
        () => true,
        (error) => (codeOf(error) === 'ELOCKTIMEOUT' ? false : Promise.reject(error)),
      )
      a.resume()
      await a.call(robbed ? 'lost' : 'assertHeld')
      await a.call('release')
      if (robbed) await mustNotGet(c, target, "the new holder's lock, after the old one's release,")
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
  {
    name: 'loses no update',
    async run({ a, b, c, target }) {
      const [file, times] = [`${target}.count`, 40]
      writeFileSync(file, '0')
      await Promise.all([a, b, c].map((child) => child.call('increment', target, file, times)))
      const count = Number(readFileSync(file, 'utf8'))
      ensure(count === 3 * times, `${3 * times} increments came to ${count}`)
    },
  },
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
    name: 'counts permits',
    applies: ({ supports }) => supports.shared && supports.files,
    async run({ a, b, c, target }) {
      for (const child of [a, b]) await mustGet(child, target, 'one of two permits', { permits: 2 })
      await mustQueue(c, target, { permits: 2 })
      await a.call('release')
      await c.call('arrive')
    },
  },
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
      const seen = (): Promise<Holder[]> => b.call('holders', target)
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
]
