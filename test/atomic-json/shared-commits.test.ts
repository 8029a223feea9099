import { mutate, readSync } from '@x/atomic-json'
import { expect, test } from 'vitest'
import { actor } from '../support/actor.js'
import { posix, testWith } from '../support/needs.js'
import { fileWith } from '../support/scratch.js'

const counter = () => fileWith('{"n":0}')
const burst = async (...args) => (await actor()).play('json/burst', ...args)

for (const how of ['sync', 'async']) {
  testWith(posix)(
    `1,000 concurrent ${how} callbacks share a handful of syncs, and are answered after them`,
    async () => {
      const path = counter()
      const report = await burst(how, path, 1000)
      expect(report).toMatchObject({ inOrder: true, answeredEarly: false })
      // Two on a quiet machine. A batch is cut by time, so a loaded one takes a few more.
      expect(report.syncs).toBeLessThanOrEqual(40)
      expect(readSync(path)).toEqual({ n: 1000 })
    },
  )
}

testWith(posix)('control: a commit for each call takes two syncs for each', async () => {
  expect(await burst('unshared', counter(), 50)).toMatchObject({ syncs: 100 })
})

const visit = (doc) => ({ ...doc, visited: true })

test('a queue that never empties lets another process in', async () => {
  const path = counter()
  const busy = await actor()
  const increments = busy.play('json/busy', 'fair', path)
  await busy.heard('busy')
  await mutate(path, visit)
  const n = await increments
  expect(readSync(path)).toEqual({ n, visited: true })
})

test('control: one that keeps the lock while it has work does not', async () => {
  const path = counter()
  const busy = await actor()
  busy.play('json/busy', 'greedy', path)
  await busy.heard('busy')
  await expect(mutate(path, visit, { lock: { timeout: 500 } })).rejects.toMatchObject({
    code: 'ELOCKTIMEOUT',
  })
})
