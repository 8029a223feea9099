// What every backend must do.
import { readFileSync, writeFileSync } from 'node:fs'
import { ensure } from './actor.js'
import { type Check, checks, contend, mustPassToOne } from './check.js'

const TAKEOVERS = 20

export const EXCLUSIVE_CHECKS: Check[] = checks(() => true, {
  async 'grants a free lock, and frees it on release'({ a, b }) {
    for (const child of [a, a, b]) {
      ensure(!(await child.take({ timeout: 0 })), '"recovered" is set, but nobody died')
      await child.call('assertHeld')
      await child.call('release')
    }
  },
  async 'admits one holder'({ a, b }) {
    await a.mustGet('a free lock')
    await b.mustNotGet("another process's lock")
    await a.mustNotGet("the process's own lock")
    await b.mustNotGet("another process's lock, after its holder's second attempt,")
  },
  async 'keeps different locks apart'({ a, b, c, target }) {
    await a.mustGet('a free lock')
    await b.mustGet('a lock with another name', {}, `${target} é'`)
    await b.call('release')
    await c.mustNotGet('a held lock, after the release of another,')
  },
  async 'hands the lock to a waiter'({ a, b, c }) {
    await a.mustGet('a free lock')
    await b.mustQueue()
    await a.call('release')
    await b.call('arrive')
    await c.mustNotGet("the waiter's lock")
  },
  async 'holds nothing after a timeout or an abort'({ a, b, c }) {
    await a.mustGet('a free lock')
    await b.mustTimeOut('A wait for a held lock')
    await b.mustQueue()
    await b.mustFail('An aborted wait', 'called off', 'abort')
    await a.call('release')
    await c.take()
  },
  "gives a killed holder's lock to one waiter": (setup) => mustPassToOne(setup, 'a free lock'),
  // Waiters take turns, so it is newcomers that show a takeover made of two steps.
  async "gives a killed holder's lock to one of two that come at once"({ a, b, c, target }) {
    const locks = Array.from({ length: TAKEOVERS }, (_, round) => `${target}-${round}`)
    for (const lock of [...locks, target]) await a.mustGet('a free lock', {}, lock)
    await a.kill()
    await b.take()
    for (const lock of locks) {
      const granted = await Promise.all([b, c].map((child) => child.call('tryTake', lock)))
      ensure(granted.includes(false), 'both were granted the lock')
      for (const child of [b, c]) await child.call('release')
    }
  },
  async 'passes over a killed waiter'({ a, b, c }) {
    await a.mustGet('a free lock')
    for (const child of [b, c]) await child.mustQueue()
    await b.kill()
    await a.call('release')
    await c.call('arrive')
  },
  async 'keeps no process alive, and frees its lock when it ends'({ a, b }) {
    await a.mustGet('a free lock')
    await a.call('retire')
    await a.exited
    await b.take()
  },
  async 'loses no update'(setup) {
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
})

const named = (name: string): Check => EXCLUSIVE_CHECKS.find((check) => check.name === name) as Check
/** What `x-lock doctor` asks. */
export const EXCLUDES = named('admits one holder')
export const RECOVERS = named("gives a killed holder's lock to one waiter")
export const LOSES_NOTHING = named('loses no update')
