import { readFileSync } from 'node:fs'
import { inspect } from 'node:util'
import { FileError, read, readSync, write, writeSync } from '@x/atomic-json'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { actors, failure } from '../support/actor.js'
import { fileWith } from '../support/scratch.js'

const holding = (doc) => fileWith(JSON.stringify(doc))

test.each([
  ['different keys', { a: 1 }, { a: 2 }, { a: 1, b: 1 }, { a: 2, b: 1 }],
  ['their deletion', { key: 's', a: 1 }, { key: 's', a: 2 }, { a: 1 }, { a: 2 }],
  ['our deletion', { key: 's', a: 1 }, { a: 1 }, { key: 's', a: 2 }, { a: 2 }],
  ['one deletion by both', { key: 's' }, { a: 1 }, {}, { a: 1 }],
  ['one word by both', { a: 'x' }, { a: 'y', b: 1 }, { a: 'y' }, { a: 'y', b: 1 }],
  ['an object that both added', {}, { env: { A: 1 } }, { env: { B: 2 } }, { env: { A: 1, B: 2 } }],
  ['an array each', { a: [], b: [] }, { a: [1], b: [] }, { a: [], b: [2] }, { a: [1], b: [2] }],
  ['null for a value', { a: 1 }, { a: null }, { a: 1, b: null }, { a: null, b: null }],
  ['an inherited name', {}, { constructor: 1 }, { toString: 2 }, { constructor: 1, toString: 2 }],
  ['no change of ours', [1], [1], [2], [2]],
])('%s: both changes stand', async (_, base, next, theirs, merged) => {
  const path = holding(theirs)
  await write(path, next, { base })
  expect(await read(path)).toEqual(merged)
})

test.each([
  ['a value', { a: { b: 'x' } }, { a: { b: 'hunter2' } }, { a: { b: 'y' } }, '/a/b'],
  ['a key that they deleted', { a: 'x' }, { a: 'hunter2' }, {}, '/a'],
  ['a key whose object they deleted', { a: { key: 's' } }, { a: { key: 's', b: 1 } }, {}, '/a'],
  ['an object that we deleted', { a: { b: 1 } }, {}, { a: { b: 2 } }, '/a'],
  ['an array', { a: [1] }, { a: [1, 2] }, { a: [1, 3] }, '/a'],
  ['a counter, to one value', { n: 1 }, { n: 2 }, { n: 2 }, '/n'],
  ['a counter in a string', { n: '1' }, { n: '2' }, { n: '2' }, '/n'],
  ['a queue, by taking one job', [1, 2], [2], [2], 'the top level'],
])('where both changed %s, their save stands', async (_, base, next, theirs, place) => {
  const path = holding(theirs)
  const error = await failure(write(path, next, { base }))
  expect(error).toBeInstanceOf(FileError)
  expect(error).toMatchObject({
    code: 'EFILECHANGED',
    path,
    message: expect.stringContaining(`at ${place}.`),
  })
  expect([error.unsaved, await read(path)]).toEqual([next, theirs])
  expect(inspect(error, { depth: 9 }) + JSON.stringify(error)).not.toContain('hunter2')
})

test('the file keeps its text, and `base` counts as it was at the call', async () => {
  const path = fileWith('{\n  "id": 1234567890123456701, // theirs\n  "n": 1\n}\n')
  const base = { n: 1 }
  const saved = write(path, { n: 2 }, { base })
  base.n = 2
  await saved
  expect(readFileSync(path, 'utf8')).toBe('{\n  "id": 1234567890123456701, // theirs\n  "n": 2\n}\n')
})

test('a deleted file begins again from `initial` or nothing, and its secret stays deleted', async () => {
  const base = { key: 's', n: 0 }
  const [bare, withInitial] = [fileWith(), fileWith()]
  await write(bare, { ...base, a: 1 }, { base })
  await write(withInitial, { ...base, n: 1 }, { base, initial: { n: 0 } })
  expect([await read(bare), await read(withInitial)]).toEqual([{ a: 1 }, { n: 1 }])
})

test('the schema checks the merged document, and an old file is migrated first', async () => {
  const path = holding({ low: 5, high: 9 })
  const schema = z.object({ low: z.number(), high: z.number() }).refine(({ low, high }) => low < high)
  const error = await failure(write(path, { low: 1, high: 3 }, { base: { low: 1, high: 9 }, schema }))
  expect(error.code).toBe('EJSONSCHEMA')
  const migrations = [({ low, high }) => ({ from: low, to: high })]
  const base = await read(path, { migrations })
  await write(path, { ...base, to: 7 }, { base, migrations })
  expect(await read(path)).toEqual({ from: 5, to: 7, version: 1 })
})

test('changes to different places give what one after the other gives', () => {
  const path = fileWith()
  const value = fc.option(
    fc
      .jsonValue({ maxDepth: 2 })
      .map(JSON.stringify)
      .map((text) => JSON.parse(text)),
    { nil: undefined },
  )
  const place = fc.record({ old: value, next: value, by: fc.constantFrom('us', 'them', 'nobody') })
  const property = fc.property(fc.array(fc.array(place)), (groups) => {
    const after = (...writers) => {
      const groupOf = (places) => ({
        ...places.map(({ old, next, by }) => (writers.includes(by) ? next : old)),
      })
      return { ...groups.map(groupOf) }
    }
    writeSync(path, after('them'), { fsync: false })
    writeSync(path, after('us'), { base: after(), fsync: false })
    expect(readSync(path)).toEqual(after('us', 'them'))
  })
  fc.assert(property, { seed: 1, numRuns: 40 })
})

test("programs that keep the document in memory keep each other's keys; control: without `base`", async () => {
  const programs = await actors(3)
  const race = async (hasBase) => {
    const path = holding({ secret: 's' })
    const saves = programs.map((program, index) =>
      program.run(
        async (x, path, index, hasBase) => {
          const base = await x.json.read(path)
          const next = { ...base, [index]: true, secret: index === 0 ? undefined : base.secret }
          x.say('loaded')
          await x.hear('save')
          await x.json.write(path, next, hasBase ? { base } : {})
        },
        path,
        index,
        hasBase,
      ),
    )
    for (const program of programs) await program.heard('loaded')
    programs[0].tell('save')
    await saves[0]
    for (const program of programs.slice(1)) program.tell('save')
    await Promise.all(saves)
    return read(path)
  }
  expect(await race(true)).toEqual({ 0: true, 1: true, 2: true })
  expect(Object.keys(await race(false))).toEqual([expect.stringMatching(/[12]/), 'secret'])
})
