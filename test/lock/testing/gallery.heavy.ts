// The conformance suite is worth only what it fails. Each broken backend must fail the check that names its fault.
import { checkBackend } from '@x/lock/testing'
import { describe, expect, test } from 'vitest'
import { failure } from '../../support/actor.js'
import { testWith } from '../../support/needs.js'
import { needsRedis, sharedRedis } from '../backends/redis-support.js'
import { fixture } from './bugs.js'

const RENEWS = 'leaves a running holder its lock past the lease'
const TELLS = 'leaves a paused holder its lock, or tells it of the loss'
const REPORTS = 'reports a lost lock'
const VERIFIES = 'finds a loss when asked by assertHeld()'
const SPARES = "never frees another holder's lock"
const SHARES = 'admits shared holders together, and never beside an exclusive one'
const CONTENDS = 'keeps sharers and a writer apart under contention'
const HANGS = 'still waiting'

const GALLERY = [
  ['never grants', 'grants a free lock, and frees it on release', 'gave up'],
  ['never releases', 'grants a free lock, and frees it on release', 'is held'],
  ['always grants', 'admits one holder', "another process's lock was granted"],
  ['has one lock for every name', 'keeps different locks apart', 'another name was refused'],
  ['never wakes a waiter', 'hands the lock to a waiter', HANGS],
  ['serves a waiter that gave up', 'holds nothing after a timeout or an abort', HANGS],
  ['never frees a dead holder', "gives a killed holder's lock to one waiter", HANGS],
  ['keeps a dead waiter in line', 'passes over a killed waiter', HANGS],
  ['keeps the process alive', 'keeps no process alive, and frees its lock when it ends', HANGS],
  ['lets every tenth attempt in', 'loses no update', 'increments came to'],
  [
    'takes over in two steps',
    "gives a killed holder's lock to one of two that come at once",
    'both were granted',
  ],
  ['lets every fifth sharer in', CONTENDS, 'in together'],
  ['lets every fifth sharer in, and has a writer that starts late', CONTENDS, 'in together'],
  ['lets every fifth permit in', 'keeps to the number of permits under contention', 'the only permit'],
  ['lets a waiting sharer past a writer', SHARES, 'behind a writer'],
  ['takes shared for exclusive', SHARES, 'a second shared hold was refused'],
  ['lets sharers past a writer', SHARES, 'was granted'],
  ['lets a writer past sharers', "frees a killed sharer's hold, and no other", 'behind a live sharer'],
  ['gives one permit too many', 'counts permits', 'a third permit'],
  ["never frees a dead holder's permit", "gives a killed holder's permit to one waiter", HANGS],
  ['downgrades by letting go first', 'downgrades to a shared hold with no gap', 'during a downgrade'],
  [
    'only pretends to downgrade',
    'downgrades to a shared hold with no gap',
    'beside a downgraded one was refused',
  ],
  ['answers sync calls with a promise', 'serves sync calls', 'returned a promise'],
  ['shows no holders', 'shows who holds the lock', 'inspect gave []'],
  ['lists its waiters backwards', 'lists its waiters, and serves them in that order', 'inspect gave'],
  [
    'counts tokens in each process',
    'gives a greater token with each grant, through a kill',
    'had the tokens',
  ],
  ...['exclusive', 'shared', 'counted'].flatMap((kind) => [
    [`lets a running holder's ${kind} lease end`, RENEWS, `(${kind})`],
    [`keeps quiet about a lost ${kind} lock`, TELLS, `(${kind})`],
    [`frees everyone when its ${kind} hold ends`, SPARES, `(${kind})`],
  ]),
]

const CLASSICS = [
  ['never renews', [RENEWS]],
  ["deletes whoever's key is there", [SPARES]],
  ['never reports a loss', [TELLS, REPORTS, VERIFIES]],
  ['verifies nothing', [VERIFIES]],
] as const

const server = sharedRedis()

// These mostly wait for leases and time limits.
describe.concurrent('checkBackend', () => {
  for (const [FAULT, check, words] of GALLERY) {
    testWith(needsRedis)(`fails a backend that ${FAULT}`, async () => {
      const options = {
        env: { ...server.env, FAULT },
        only: [check],
        timeout: words === HANGS ? 4000 : undefined,
      }
      const error = await failure(checkBackend(fixture('broken'), options))
      expect(error).toMatchObject({ code: 'EBACKENDCHECK', passed: [], failures: [{ check }] })
      expect(error.message).toContain(`- ${check}: `)
      expect(error.message).toContain(words)
    })
  }

  testWith(needsRedis)('control: passes a backend that is wrapped as those are, and not bent', async () => {
    const { skipped } = await checkBackend(fixture('broken'), { env: { ...server.env, FAULT: 'none' } })
    expect(skipped).toEqual(['serves sync calls'])
  })

  for (const [FAULT, checks] of CLASSICS) {
    testWith(needsRedis)(`fails SET NX PX that ${FAULT}, for that alone`, async () => {
      const { failures } = await failure(checkBackend(fixture('classic'), { env: { ...server.env, FAULT } }))
      expect(failures.map(({ check }) => check)).toEqual(checks)
    })
  }

  testWith(needsRedis)('control: passes SET NX PX with none of those bugs', async () => {
    const { passed, notChecked } = await checkBackend(fixture('classic'), { env: server.env })
    expect(passed).toEqual(expect.arrayContaining([RENEWS, TELLS, REPORTS, VERIFIES, SPARES]))
    expect(notChecked).toEqual([])
  })
})

test('every check has a backend that fails it', async () => {
  const { notChecked, skipped } = await checkBackend(fixture('broken'), {
    env: { FAULT: 'shows no holders' },
    only: [],
  })
  const failed = [...GALLERY.map(([, check]) => check), ...CLASSICS.flatMap(([, checks]) => checks)]
  expect(new Set(failed)).toEqual(new Set([...skipped, ...notChecked.map(({ check }) => check)]))
})
