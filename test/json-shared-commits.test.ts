import { join } from 'node:path'
import { mutate, readSync, writeSync } from '@x/atomic-json'
import { expect, test } from 'vitest'
import { start } from './fixtures/json/child.js'
import { posix, testWith } from './support/needs.js'
import { scratch } from './support/scratch.js'

function counter() {
  const path = join(scratch(), 'counter.json')
  writeSync(path, { n: 0 })
  return path
}

for (const how of ['sync', 'async']) {
  testWith(posix)(
    `1,000 concurrent ${how} callbacks share a handful of syncs, and are answered after them`,
    async () => {
      const path = counter()
      const report = await start('burst.js', how, path, 1000).next()
      expect(report).toMatchObject({ inOrder: true, answeredEarly: false })
      // Two on a quiet machine. A batch is cut by time, so a loaded one takes a few more.
      expect(report.syncs).toBeLessThanOrEqual(40)
      expect(readSync(path)).toEqual({ n: 1000 })
    },
  )
}

testWith(posix)('control: a commit for each call takes two syncs for each', async () => {
  expect(await start('burst.js', 'unshared', counter(), 50).next()).toMatchObject({ syncs: 100 })
})

const visit = (doc) => ({ ...doc, visited: true })

test('a queue that never empties lets another process in', async () => {
  const path = counter()
  const busy = start('busy.js', 'fair', path)
  await busy.next()
  await mutate(path, visit)
  const increments = await busy.next()
  expect(readSync(path)).toEqual({ n: increments, visited: true })
})

test('control: one that keeps the lock while it has work does not', async () => {
  const path = counter()
  await start('busy.js', 'greedy', path).next()
  await expect(mutate(path, visit, { lock: { timeout: 500 } })).rejects.toMatchObject({
    code: 'ELOCKTIMEOUT',
  })
})
