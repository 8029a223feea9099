// A regression test must fail every time on the bug, and pass every time on the fix. Many run at once, which
// loads the machine.
import { expect, test } from 'vitest'
import { bugs, recipes } from './bugs.js'

const RUNS = 50
const AT_ONCE = 5

async function tally(run) {
  const outcomes = []
  const red = (error) =>
    error.code === 'ERACEORDER' && error.cause.message === 'BUG' ? 'red' : error.message
  const lane = async () => {
    for (let done = 0; done < RUNS / AT_ONCE; done++) outcomes.push(await run().then(() => 'green', red))
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane))
  return outcomes
}

test.each(Object.keys(bugs))('%s: 50 of 50 red before the fix, and green after', async (name) => {
  expect(await tally(() => bugs[name](false))).toEqual(Array(RUNS).fill('red'))
  expect(await tally(() => bugs[name](true))).toEqual(Array(RUNS).fill('green'))
})

test.each(Object.keys(recipes))('%s: 50 of 50 red before the fix, and green after', async (name) => {
  const [before, after] = await Promise.all([false, true].map((fixed) => recipes[name](fixed, RUNS)))
  expect([before, after]).toEqual([Array(RUNS).fill(false), Array(RUNS).fill(true)])
})
