// Leaving orders out is right only if no ending is lost. Random programs, on files in memory, are run both ways.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { matters } from '../../../packages/lock/src/testing/commands/steps.js'
import { Orders, play } from '../../../packages/lock/src/testing/scheduler.js'

/** A claim is an exclusive create. `unlessEmpty` skips a step if the last read or claim found nothing. */
const aStep = fc.record({
  op: fc.constantFrom('read', 'write', 'claim'),
  file: fc.constantFrom('a', 'b', 'c'),
  unlessEmpty: fc.boolean(),
})

async function run(programs, plan) {
  const [files, steps, turns] = [{ a: '', b: '', c: '' }, [], []]
  const states = programs.map((program) => ({ left: [...program], seen: [] }))
  const make = async ({ index }) => {
    const state = states[index]
    const { op, file } = state.left.shift()
    const step = { index, op, paths: [file], uses: [file], changes: op === 'read' ? [] : [file] }
    const error = op === 'claim' && files[file] ? 'EEXIST' : undefined
    if (op !== 'write') state.seen.push(op === 'read' ? files[file] : (error ?? ''))
    if (op !== 'read' && !error) files[file] = `${index}:${state.left.length}(${state.seen})`
    while (state.left[0]?.unlessEmpty && state.seen.at(-1) === '') state.left.shift()
    steps.push({ ...step, error })
  }
  const ready = async () => [...states.keys()].filter((index) => states[index].left.length > 0)
  await play({ ready, make, canKill: () => false }, plan, turns)
  return { steps, turns, ending: JSON.stringify([files, states.map(({ seen }) => seen)]) }
}

async function endings(programs, worthTrying) {
  const [orders, found] = [new Orders(false, []), []]
  while (orders.depth >= 0) {
    const { steps, turns, ending } = await run(programs, orders.take())
    found.push(ending)
    orders.branch(turns, (at, move) => worthTrying(steps, turns, at, move))
  }
  return found
}

const losesNothing = (worthTrying, programs) =>
  fc.assert(
    fc.asyncProperty(programs, async (each) => {
      expect(new Set(await endings(each, worthTrying))).toEqual(new Set(await endings(each, () => true)))
    }),
    { seed: 1, numRuns: Number(process.env.SEEDS ?? 40), endOnFailure: true },
  )
const some = (programs, steps) =>
  fc.array(fc.array(aStep, { minLength: 2, maxLength: steps }), { minLength: programs, maxLength: programs })

test.each([
  [2, 5],
  [3, 2],
])('%i programs of up to %i steps end in all the ways that they can', async (programs, steps) => {
  await losesNothing(matters, some(programs, steps))
})

test('control: switching only before a change loses an ending', async () => {
  await expect(losesNothing((steps, _, at) => steps[at].op !== 'read', some(2, 5))).rejects.toThrow()
})

test('a run that strays from its order is noted, and what follows from it comes later', () => {
  const turnsOf = (...indexes) => indexes.map((index) => ({ index, kill: false, ready: [0, 1], victims: [] }))
  const orders = new Orders(false, [{ index: 1, kill: false }])
  orders.take()
  orders.branch(turnsOf(0, 0))
  expect([orders.strayed, orders.depth]).toEqual([true, 1])
})

test('programs that never meet are run only one after another', async () => {
  const writing = (file) => Array(4).fill({ op: 'write', file })
  expect(await endings([writing('a'), writing('b')], matters)).toHaveLength(2)
  expect(await endings([writing('a'), writing('b')], () => true)).toHaveLength(70)
})
