// Another program, which takes no lock, is in the middle of a save.
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { jsonFile, read, transaction } from '@x/atomic-json'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { intercept } from '../fixtures/intercept.js'
import { failure } from '../support/actor.js'
import { fileWith, scratch } from '../support/scratch.js'

const SAVED = '{"a":{"é":1},"n":7}'
const cutAt = (length) => (path) => writeFileSync(path, Buffer.from(SAVED).subarray(0, length))
const MOMENTS = [
  ['emptied', cutAt(0)],
  ['written up to a brace', cutAt(13)],
  ['written up to half a character', cutAt(8)],
  ['moved aside', (path) => renameSync(path, `${path}~`)],
]

afterEach(() => vi.restoreAllMocks())

/** The save begins as the file is first opened, and ends a dozen looks later, however long those take. */
function saving(begin, options?) {
  const path = fileWith('{"n":1}')
  vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())
  let looks = 0
  const stop = intercept((call, proceed) => {
    if (looks === 0 && call.name === 'open' && call.path === path) begin(path, looks++)
    else if (looks > 0 && call.path === path && /open|lstat/.test(call.name) && ++looks === 12)
      writeFileSync(path, SAVED)
    if (looks > 0 && looks < 12) for (const entry of [dirname(path), path]) touch(entry)
    return proceed()
  })
  onTestFinished(stop)
  return jsonFile(path, { initial: { n: 0 }, ...options })
}

function touch(path) {
  if (existsSync(path)) utimesSync(path, new Date(), new Date())
}

describe.each(MOMENTS)('a file that is %s', (_, begin) => {
  test.each([
    ['read', (file) => file.read()],
    ['readSync', (file) => file.readSync()],
    ['waitFor', (file) => file.waitFor(Boolean)],
    [
      'watch',
      (file) =>
        new Promise((resolve, onError) => onTestFinished(file.watch(resolve, { immediate: true, onError }))),
    ],
    ['mutate', (file) => file.mutate(() => {})],
    ['a transaction', (file) => transaction([file, fileWith('1')], ([doc]) => doc)],
  ])('is waited for by %s, and is not reset', async (_, call) => {
    const file = saving(begin, { ifCorrupt: 'reset' })
    expect(await call(file)).toEqual(JSON.parse(SAVED))
    expect(readdirSync(dirname(file.path)).filter((name) => name.includes('corrupt'))).toEqual([])
  })

  test('gets a change on top of the save', async () => {
    const file = saving(begin)
    await file.mutate((doc) => void doc.n++)
    expect(readFileSync(file.path, 'utf8')).toBe(SAVED.replace('7', '8'))
  })

  test('control: fails a plain reader', () => {
    const { path } = saving(begin)
    expect(() => JSON.parse(readFileSync(path, { flag: 'r' }).toString())).toThrow()
  })
})

test('read waits for a file that is deleted and written anew', async () => {
  expect(await saving((path) => rmSync(path)).read()).toEqual(JSON.parse(SAVED))
})

test('read waits again for a file that comes back and goes once more', async () => {
  const path = fileWith()
  vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())
  let opens = 0
  // It is there for every look but the first four openings.
  onTestFinished(
    intercept((call, proceed) => {
      writeFileSync(path, '1')
      if (call.name === 'open' && call.path === path && ++opens < 5) rmSync(path)
      touch(dirname(path))
      return proceed()
    }),
  )
  expect(await read(path, { initial: 0 })).toBe(1)
})

test('read looks again at an old file that is emptied just as it is read', async () => {
  const path = fileWith('1')
  utimesSync(path, 1e9, 1e9)
  let isFirst = true
  onTestFinished(
    intercept((call, proceed) => {
      if (call.name !== 'read' || call.path !== path || !isFirst) return proceed()
      isFirst = false
      writeFileSync(path, '')
      const count = proceed()
      writeFileSync(path, '2')
      return count
    }),
  )
  expect(await read(path, { initial: 0 })).toBe(2)
})

test('a watch does not report a deletion that only passes', async () => {
  const path = fileWith('1')
  const heard = new Promise((resolve) => onTestFinished(jsonFile(path).watch(resolve)))
  vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())
  rmSync(path)
  let reads = 0
  onTestFinished(
    intercept((call, proceed) => {
      if (call.name === 'open' && call.path === path && ++reads === 3) writeFileSync(path, '2')
      return proceed()
    }),
  )
  expect(await heard).toBe(2)
})

test('a save that goes on for longer than is waited is an error, and no reason for a reset', async () => {
  const path = fileWith('[')
  onTestFinished(
    intercept((call, proceed) => {
      if (call.name === 'open' && call.path === path) appendFileSync(path, '1,')
      return proceed()
    }),
  )
  const error = await failure(jsonFile(path, { initial: [], ifCorrupt: 'reset' }).mutate(() => {}))
  expect([error.code, readdirSync(dirname(path))]).toEqual(['EJSONPARSE', ['doc.json']])
})

test('of many missing files in one directory, only the first is waited for', async () => {
  const [dir, start] = [scratch(), process.uptime()]
  await read(join(dir, 'first'), { initial: 0 })
  // From here on a wait would never end.
  vi.spyOn(process, 'uptime').mockReturnValue(start)
  touch(dir)
  for (const name of ['a', 'b']) expect(await read(join(dir, name), { initial: 0 })).toBe(0)
})
