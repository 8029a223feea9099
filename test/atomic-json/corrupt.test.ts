import { chmodSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { jsonFile, read, transaction } from '@x/atomic-json'
import { yaml } from '@x/atomic-json/yaml'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { actors, failure } from '../support/actor.js'
import { posix, testWith } from '../support/needs.js'
import { fileWith } from '../support/scratch.js'

const DAMAGE = '{"key":"hunter2","n":'
const bump = (doc) => void doc.n++
const textOf = (path) => readFileSync(path, 'utf8')

/** Long ago, so that it is no save in progress. */
function damage(path, content: string | Buffer = DAMAGE) {
  writeFileSync(path, content)
  utimesSync(path, 1e9, 1e9)
  return path
}

/** A file that resets itself, and what it has reported of that. */
function resetting(path, options?) {
  const reports = []
  const onCorrupt = (keptAt, { code }) => reports.push({ keptAt, code })
  return [jsonFile(path, { initial: { n: 0 }, ifCorrupt: 'reset', onCorrupt, ...options }), reports] as const
}

test.each([
  ['mutate', (file) => file.mutate(bump), 1],
  ['mutateSync', (file) => file.mutateSync(bump), 1],
  ['read', async (file) => expect(await file.read()).toEqual({ n: 0 }), 0],
  ['readSync', (file) => expect(file.readSync()).toEqual({ n: 0 }), 0],
  ['write', (file) => file.write({ n: 5 }, { initial: undefined }), 5],
  ['a transaction that changes nothing', (file) => transaction([file, fileWith('1')], () => {}), 0],
])('%s keeps the damaged file, says so, and goes on from `initial`', async (_, call, n) => {
  const [file, reports] = resetting(damage(fileWith()))
  await call(file)
  expect(await read(file.path)).toEqual({ n })
  expect(reports).toEqual([{ keptAt: expect.stringContaining(`${file.path}.corrupt-`), code: 'EJSONPARSE' }])
  expect(textOf(reports[0].keptAt)).toBe(DAMAGE)
})

test.each([
  ['cut short', DAMAGE],
  ['filled with NULs', Buffer.alloc(9)],
  ['not UTF-8', Buffer.from([0x22, 0xe9, 0x22])],
  ['emptied', ''],
])('a file that was %s goes on from its backup, comments and all', async (_, content) => {
  const [file, reports] = resetting(fileWith('{"n": 6} // c'), { backup: true })
  await file.mutate(bump)
  damage(file.path, content)
  expect(await file.read()).toEqual({ n: 7 })
  damage(file.path, content)
  await file.mutate(bump)
  expect([textOf(file.path), reports.length]).toEqual(['{"n": 8} // c', 2])
})

test('a damaged backup is passed over, in any format, and each damage is kept', async () => {
  const [file, reports] = resetting(fileWith(), { format: yaml() })
  for (const content of ['a: [', 'b: {']) {
    damage(`${damage(file.path, content)}.last-good`, 'c: [')
    expect(await file.mutate(bump)).toEqual({ n: 1 })
  }
  expect(reports.map(({ keptAt }) => textOf(keptAt))).toEqual(['a: [', 'b: {'])
})

testWith(posix)('the copy is private, the file keeps its mode, and failed calls make one copy', async () => {
  const [file, reports] = resetting(damage(fileWith()))
  chmodSync(file.path, 0o640)
  for (const _ of [1, 2]) await failure(file.mutate((doc) => doc.no.such))
  expect(textOf(file.path)).toBe(DAMAGE)
  await file.mutate(bump)
  expect(readdirSync(dirname(file.path))).toHaveLength(2)
  expect([file.path, reports[0].keptAt].map((path) => statSync(path).mode & 0o777)).toEqual([0o640, 0o600])
})

test.each([
  ['EJSONSCHEMA', '{"n":"x"}', { schema: z.object({ n: z.number() }) }],
  ['EJSONLIMIT', '{"n":12345678}', { maxBytes: 10 }],
  ['EJSONVERSION', '{"version":9}', { migrations: [] }],
  ['EJSONPARSE', DAMAGE, { initial: undefined }],
])('%s, from %s, resets nothing', async (code, content, options) => {
  const [file, reports] = resetting(damage(fileWith(), content), options)
  for (const call of [file.read, () => file.mutate(() => {})]) expect((await failure(call())).code).toBe(code)
  expect([textOf(file.path), reports, readdirSync(dirname(file.path))]).toEqual([content, [], ['doc.json']])
})

test('a file that was deleted is not brought back from its backup', async () => {
  const [file] = resetting(fileWith(), { backup: true })
  await file.mutate(bump)
  rmSync(file.path)
  for (const call of [file.read, () => file.mutate(bump)]) expect((await failure(call())).code).toBe('ENOENT')
})

test('of racing processes one resets, and no write is lost; control: catching and removing', async () => {
  const racers = await actors(3)
  const race = async (isNaive) => {
    const path = damage(fileWith())
    const runs = racers.map((racer) =>
      racer.run(
        async (x, path, isNaive) => {
          let resets = 0
          const reset = isNaive ? {} : { ifCorrupt: 'reset', onCorrupt: () => resets++ }
          const file = x.json.jsonFile(path, { initial: { n: 0 }, ...reset })
          const isCorrupt = isNaive && (await x.outcomeOf(file.read)).code === 'EJSONPARSE'
          x.say('set')
          await x.hear('go')
          if (isCorrupt) await file.remove()
          await file.mutate((doc) => void doc.n++)
          return resets
        },
        path,
        isNaive,
      ),
    )
    for (const racer of racers) await racer.heard('set')
    for (const racer of racers.slice(1)) racer.tell('go')
    if (isNaive) await Promise.all(runs.slice(1))
    racers[0].tell('go')
    return [(await Promise.all(runs)).sort(), await read(path)]
  }
  expect(await race(false)).toEqual([[0, 0, 1], { n: 3 }])
  expect((await race(true))[1]).toEqual({ n: 1 })
})
