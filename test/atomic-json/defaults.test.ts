import { existsSync, readFileSync } from 'node:fs'
import { jsonFile, mutate, read, transaction, write } from '@x/atomic-json'
import { toml } from '@x/atomic-json/toml'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { fileWith } from '../support/scratch.js'

const defaults = { theme: 'light', env: {}, window: { width: 80, height: 24 }, recent: ['a'] }
const textOf = (path) => readFileSync(path, 'utf8')

test('readers see them key by key, each in a copy of its own, and a missing file needs no initial', async () => {
  const path = fileWith('{"window":{"width":1},"recent":[],"env":null}')
  const doc = await read(path, { defaults })
  expect(doc).toEqual({ theme: 'light', env: null, window: { width: 1, height: 24 }, recent: [] })
  const missing = jsonFile(fileWith(), { defaults })
  ;(await missing.read()).recent.push('b')
  expect(await missing.read()).toEqual({ ...defaults, recent: ['a'] })
  expect(await missing.read({ initial: { theme: 'dark' } })).toEqual({ ...defaults, theme: 'dark' })
})

test.each([
  ['nothing', '{}', () => {}, '{}'],
  ['a key of an empty default', '{}', (doc) => void Object.assign(doc.env, { A: 1 }), '{"env":{"A":1}}'],
  ['one of several', '{}', (doc) => void doc.window.width++, '{"window":{"width":81}}'],
  ['an array', '{}', (doc) => void doc.recent.push('b'), '{"recent":["a","b"]}'],
  ['a copy', '{}', (doc) => ({ ...doc, theme: 'dark' }), '{"theme":"dark"}'],
  ['a shared part of a copy', '{}', (doc) => doc.window.width++ && { ...doc }, '{"window":{"width":81}}'],
  [
    'a stored key, to its default',
    '{"theme":"dark"}',
    (doc) => Object.assign(doc, { theme: 'light' }),
    '{"theme":"light"}',
  ],
  ['a stored key, by deleting it', '{"theme":"dark"}', (doc) => void delete doc.theme, '{}'],
])('a change of %s writes only that', async (_, before, callback, after) => {
  const file = jsonFile(fileWith(before), { defaults, indent: 0 })
  const result = await file.mutate(callback)
  expect([textOf(file.path), result]).toEqual([after, await file.read()])
})

test('a slip is still refused', async () => {
  for (const slip of [(doc) => doc.env, (doc) => (doc.env = { A: 1 })])
    await expect(mutate(fileWith('{}'), slip, { defaults })).rejects.toMatchObject({ code: 'EJSONRETURN' })
})

test('what read gave can be written back, with or without a base, and keeps the text', async () => {
  const path = fileWith('# mine\nname = "x"\n')
  const options = { defaults, format: toml() }
  const base = await read(path, options)
  await write(path, base, options)
  await write(path, { ...base, theme: 'dark' }, { ...options, base })
  expect(textOf(path)).toBe('# mine\nname = "x"\ntheme = "dark"\n')
})

test('a schema checks the document with its defaults, and migrations see it without', async () => {
  const file = jsonFile(fileWith('{"dark":true}'), {
    defaults,
    schema: z.object({ theme: z.string(), env: z.object({}) }),
    migrations: [({ dark, theme = dark ? 'dark' : 'light' }) => ({ theme })],
  })
  expect(await file.read()).toEqual({ theme: 'dark', env: {} })
  await file.mutate(() => {})
  expect(await read(file.path)).toEqual({ theme: 'dark', version: 1 })
})

test('in a transaction each file keeps its own, and one that is untouched is not created', async () => {
  const [own, bare] = [jsonFile(fileWith(), { defaults: { n: 1 } }), fileWith()]
  expect(await transaction([own, bare], ([a, b]) => [++a.n, b.n], { defaults: { n: 5 } })).toEqual([2, 5])
  expect([await read(own.path), existsSync(bare)]).toEqual([{ n: 2 }, false])
})

test('names that every object inherits are keys like any other', async () => {
  const odd = JSON.parse('{"__proto__":{"a":1},"constructor":2}')
  const path = fileWith('{}')
  expect(JSON.stringify(await mutate(path, () => {}, { defaults: odd }))).toBe(JSON.stringify(odd))
  expect([textOf(path), {}.a]).toEqual(['{}', undefined])
})

test('a key that is deleted since a base leaves the file, and its default does not take its place', async () => {
  const file = jsonFile(fileWith('{"theme":"dark","window":{"width":1}}'), { defaults })
  const base = await file.read()
  await file.mutate((doc) => void doc.recent.push('b'))
  await file.write({ window: {} }, { base })
  expect(textOf(file.path)).toBe('{"window":{},"recent":["a","b"]}')
})

test("they are not put into a migration's own objects", async () => {
  const window = { width: 1 }
  const doc = await read(fileWith('{}'), { defaults, migrations: [() => ({ window })] })
  expect([doc.window, window]).toEqual([{ width: 1, height: 24 }, { width: 1 }])
})
