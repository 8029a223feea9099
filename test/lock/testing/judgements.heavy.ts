// Who is blocked, and what counts as a right ending.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { explore } from '@x/lock/testing'
import { describe, expect } from 'vitest'
import { failure } from '../../support/actor.js'
import { scratch } from '../../support/scratch.js'
import { ADD, differencesIn, directoryWith, traced, twice } from './programs.js'

const LOST = [{ what: 'n', expected: '2\n', actual: '1\n' }]

describe('a program that waits', () => {
  const polling = (pause) => `until mkdir lock 2>/dev/null; do ${pause}; done; ${ADD}; rmdir lock`

  traced('control: with no lock, or with one that is taken in two steps, it loses an update', async () => {
    expect(await differencesIn(twice(ADD))).toEqual(LOST)
    const looking = `while [ -e lock ]; do sleep 0.01; done; : > lock; ${ADD}; rm -f lock`
    expect(await differencesIn(twice(looking))).toEqual(LOST)
  })

  traced('for a kernel lock is known to be blocked, wherever the lock is', async () => {
    const command = ['flock', join(scratch(), 'lock'), 'sh', '-c', ADD]
    expect(await twice(command, { patience: 1e9 })).toMatchObject({ complete: true })
  })

  traced('by polling is blocked, whether or not it sleeps, and may say so', async () => {
    for (const pause of ['sleep 0.01', 'echo waiting >&2'])
      expect(await twice(polling(pause), { patience: 1e9 })).toMatchObject({ complete: true })
  })

  traced('just as it does alone is not blocked', async () => {
    expect(await differencesIn(twice(`[ -e n ]; sleep 0.05; [ -e n ]; ${ADD}`))).toEqual(LOST)
  })

  traced("for a killed program's lock fails the order", async () => {
    const { cause, timeline } = await failure(
      twice(polling('sleep 0.2'), { replay: '0 kill:0', timeout: 5000 }),
    )
    expect(cause.message).toContain('Command 1 did not end within 5000 ms, after "mkdir lock"')
    expect(timeline).toEqual(['0: mkdir lock', '0: killed', '1: mkdir (EEXIST) lock'])
  })
})

describe('the right answer', () => {
  traced('leaves out what varies between serial runs, and nothing else', async () => {
    const noisy = `${ADD}; echo "$n at $(date +%s%N)" > log; echo $$; : > run-$$`
    const { varying } = await twice(['flock', 'lock', 'sh', '-c', noisy])
    expect(varying.sort()).toEqual(['<names of files>', '<stdout of 0>', '<stdout of 1>', 'log'])
    expect(await differencesIn(twice(noisy))).toContainEqual(LOST[0])
  })

  traced('includes a file that only a race leaves, unless it is temporary', async () => {
    const leaving = (name) => `mkdir busy 2>/dev/null || { : > ${name}; exit 0; }; rmdir busy`
    expect(await differencesIn(twice(leaving('both')))).toEqual([
      { what: 'both', expected: null, actual: '' },
    ])
    expect(await twice(leaving('both.tmp'))).toMatchObject({ complete: true })
  })

  traced('after a kill has all files as before, or all as after, with their modes', async () => {
    const files = directoryWith({ a: 'old\n', b: 'old\n' })
    const killing = (command) => differencesIn(explore({ commands: [command], files, kill: true }))
    expect(await killing('for f in a b; do echo new > tmp; mv tmp $f; done')).toMatchObject([{ what: 'a' }])
    expect(await killing('echo key > tmp; mv tmp c; chmod 600 c')).toMatchObject([{ what: 'c' }])
  })

  traced('is up to the invariant, if there is one', async () => {
    const reports = []
    const invariant = ({ dir, results, errors }) =>
      reports.push(
        `${readFileSync(join(dir, 'n'), 'utf8').trim()} ${results[0].value}${errors[0].error.exitCode}`,
      )
    await explore({
      commands: [`${ADD}; echo hi`, `${ADD}; exit 3`],
      files: directoryWith({ n: '0\n' }),
      invariant,
    })
    expect(new Set(reports)).toEqual(new Set(['2 hi\n3', '1 hi\n3']))
  })
})

traced('a budget that ends early is reported', async () => {
  expect(await twice(['flock', 'lock', 'sh', '-c', ADD], { maxOrders: 2 })).toMatchObject({
    orders: 2,
    complete: false,
  })
})
