// Async calls on one file apply in call order, however long anything takes: seeded calls of every kind, against a
// model that simply runs them one after another.
import fs from 'node:fs'
import { join } from 'node:path'
import { setImmediate, setTimeout } from 'node:timers/promises'
import { appendFile, transformFile, writeFile } from '@x/atomic-file'
import writeFileAtomic from '@x/atomic-file/compat'
import { mutate, transaction, write } from '@x/atomic-json'
import { withLock } from '@x/lock'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { actor } from '../../support/actor.js'
import { hold, release } from '../../support/locking.js'
import { scratch } from '../../support/scratch.js'
import { gate, oldFile, text } from '../support.js'

/** The last also moves the clock on by ten minutes, past any timer that could have a say. */
const DELAYS = {
  none: () => {},
  microtask: () => Promise.resolve(),
  turn: () => setImmediate(),
  timer: () => setTimeout(3),
  age: async () => {
    const later = process.uptime() + 600
    vi.spyOn(process, 'uptime').mockReturnValue(later)
    await setTimeout(3)
  },
}
const lock = { timeout: Number.POSITIVE_INFINITY }
const pushed = (n) => (list) => [...list, n]
const only = (n) => () => [n]

/** For each: what it does to its file's list, and the call. A transaction does the same to the other file. */
const KINDS = {
  mutate: [
    pushed,
    (a, _, n, wait) => mutate(a, (list) => Promise.resolve(wait()).then(() => pushed(n)(list)), { lock }),
  ],
  'mutate, unshared': [pushed, (a, _, n) => mutate(a, pushed(n), { lock, fsync: false })],
  transformFile: [
    pushed,
    (a, _, n, wait) =>
      transformFile(a, async (text) => [await wait(), JSON.stringify(pushed(n)(JSON.parse(text)))][1], {
        lock,
      }),
  ],
  transaction: [
    pushed,
    (a, b, n, wait) =>
      transaction([a, b], async (lists) => [await wait(), lists.map((list) => list.push(n))], { lock }),
  ],
  write: [only, (a, _, n) => write(a, [n], { lock })],
  writeFile: [only, (a, _, n) => writeFile(a, `[${n}]`)],
  'writeFile, locked': [only, (a, _, n) => writeFile(a, `[${n}]`, { lock })],
  'writeFile, in pieces': [
    only,
    (a, _, n, wait) =>
      writeFile(
        a,
        (async function* () {
          yield [await wait(), `[${n}]`][1]
        })(),
      ),
  ],
  'the drop-in': [only, (a, _, n) => writeFileAtomic(a, `[${n}]`)],
  appendFile: [() => (list) => list, (a) => appendFile(a, ' ', { lock })],
}

const step = fc.record({
  kind: fc.constantFrom(...Object.keys(KINDS)),
  file: fc.nat(1),
  delay: fc.constantFrom(...Object.keys(DELAYS)),
  gap: fc.constantFrom('none', 'none', 'none', 'microtask', 'turn', 'age'),
})
const scenario = fc.record({
  steps: fc.array(step, { minLength: 2, maxLength: 8 }),
  holder: fc.constantFrom('nobody', 'this thread', 'another process'),
  isInsideAnotherLock: fc.boolean(),
})

async function play({ steps, holder, isInsideAnotherLock }, other, kinds = KINDS) {
  const dir = scratch()
  const files = ['a', 'b'].map((name) => join(dir, name))
  for (const file of files) fs.writeFileSync(file, '[]')
  const [model, calls, held, made] = [[[], []], [], gate(), gate()]
  if (holder === 'another process') await other.run(hold, files[0])
  if (holder === 'this thread') calls.push(withLock(files[0], () => [held.open(), made.opened][1]))
  else held.open()
  await held.opened
  const callAll = async () => {
    for (const [n, { kind, file, delay, gap }] of steps.entries()) {
      const [effect, call] = kinds[kind]
      for (const each of kind === 'transaction' ? [0, 1] : [file]) model[each] = effect(n)(model[each])
      calls.push(call(files[file], files[1 - file], n, DELAYS[delay]))
      calls.at(-1).catch(() => {})
      if (gap !== 'none') await DELAYS[gap]()
    }
    await DELAYS.age()
  }
  await (isInsideAnotherLock ? withLock(join(dir, 'c'), callAll, { reentrant: true }) : callAll())
  made.open()
  if (holder === 'another process') await other.run(release)
  await Promise.allSettled(calls)
  vi.restoreAllMocks()
  await Promise.all(calls)
  expect(files.map((file) => JSON.parse(text(file)))).toEqual(model)
}

const runs = { seed: 26, numRuns: Number(process.env.SEEDS ?? 60) }

test('calls of every kind, with delays of every length, end as they would one after another', async () => {
  const other = await actor()
  await fc.assert(
    fc.asyncProperty(scenario, (each) => play(each, other)),
    runs,
  )
})

test('control: the model catches a write that takes no place in the line', async () => {
  const [other, kinds] = [
    await actor(),
    { ...KINDS, writeFile: [only, async (a, _, n) => fs.writeFileSync(a, `[${n}]`)] },
  ]
  const property = fc.asyncProperty(scenario, (each) => play(each, other, kinds))
  await expect(fc.assert(property, { ...runs, endOnFailure: true })).rejects.toThrow()
})

test("two callbacks that each await a plain write to the other's file do not hang", async () => {
  const [a, b] = [oldFile().file, oldFile().file]
  const both = Promise.all(
    [gate(), gate()].map((each, index, all) => {
      const [own, theirs] = index ? [a, b] : [b, a]
      return transformFile(own, async () => {
        each.open()
        await all[1 - index].opened
        await writeFile(theirs, 'written')
      })
    }),
  )
  await both
  expect([text(a), text(b)]).toEqual(['written', 'written'])
})
