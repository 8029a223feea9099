import { mkdtempSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { operations } from '../fixtures/operations.js'
import { actor } from '../support/actor.js'
import { hold, newTarget } from '../support/locking.js'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const check = testWith(procfs)
const call = async (x, name, run) => (await x.load('operations'))[name](run)

async function deadRecord() {
  const [target, holder] = [newTarget(), await actor()]
  await holder.run(hold, target)
  await holder.kill()
  return readFileSync(`${target}.lock`)
}

/** What is wrong with one faulted run, given what the next process met. */
function problemsOf({ fault }, { error, leaked }, { state, litter }) {
  const problems = []
  if (leaked) problems.push(`leaked ${leaked} descriptors`)
  if (litter.length > 0) problems.push(`left ${litter}`)
  if (error && fault === 'short') problems.push(`failed with ${error.message}`)
  if (error && /^E[A-Z]+$/.test(fault) && error.code !== fault) problems.push(`reported ${error.message}`)
  const inDoubt = fault === 'death' || error?.committed === 'unknown'
  const allowed = inDoubt ? ['old', 'new'] : [!error || error.committed ? 'new' : 'old']
  if (state !== undefined && !allowed.includes(state)) problems.push(`the state is ${state}, not ${allowed}`)
  return problems
}

/** Faults step 1, 2, 3... until a run ends before its fault. A process that survives is still alive for the recovery. */
async function everyStep(run) {
  const parent = scratch()
  const record = run.name === 'a takeover' ? await deadRecord() : undefined
  const next = await actor()
  let victim = actor()
  const problems = []
  for (let step = 1; ; step++) {
    const dir = mkdtempSync(join(parent, 'run-'))
    await operations[run.name].prepare(dir, record)
    const current = await victim
    if (run.fault === 'death') victim = actor()
    const outcome = await current
      .run(call, 'actWithFault', { ...run, dir, step })
      .catch((error) =>
        error.code === 'DIED' && run.fault === 'death' ? { hit: 'death' } : Promise.reject(error),
      )
    const met = await next
      .run(call, 'recover', { ...run, dir })
      .catch((error) => ({ state: error.message, litter: [] }))
    problems.push(
      ...problemsOf(run, outcome, met).map(
        (problem) => `${run.fault} at ${step} (${outcome.hit}): ${problem}`,
      ),
    )
    if (outcome.hit && !(run.weakening && problems.length > 0)) continue
    await victim
    expect(step, 'steps').toBeGreaterThan(run.weakening ? 0 : 1)
    return problems
  }
}

describe.each(Object.keys(operations))('%s', (name) => {
  check('is all or nothing, truthful and recoverable, whichever step fails', async () => {
    const faults = ['EIO', 'ENOSPC', 'EACCES', 'EMFILE', 'short']
    expect((await Promise.all(faults.map((fault) => everyStep({ name, fault })))).flat()).toEqual([])
  })

  check('is all or nothing and recoverable, whichever step it dies at', async () => {
    expect(await everyStep({ name, fault: 'death' })).toEqual([])
  })
})

describe.each([
  'a takeover',
  'a write',
  'a mutate',
  'a deletion',
  'a two-file transaction',
  'a directory publish',
])('on a network disk, %s', (name) => {
  check('never denies a rename that landed but was not answered', async () => {
    expect(await everyStep({ name, fault: 'lost answer', network: true })).toEqual([])
  })
})

describe('control: the checker catches', () => {
  for (const [weakening, name, fault, finding] of [
    ['short writes taken for whole', 'a write', 'short', /damaged/],
    ['no close', 'a mutate', 'EIO', /leaked/],
    ['no sweep of the stage', 'a mutate', 'death', /left/],
    ['no recovery', 'a two-file transaction', 'death', /left|damaged/],
  ]) {
    check(weakening, async () =>
      expect((await everyStep({ name, fault, weakening })).join()).toMatch(finding),
    )
  }
})
