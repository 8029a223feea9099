import { readFileSync, statSync } from 'node:fs'
import { json, jsonFile, mutate, mutateSync, read, transaction, write } from '@x/atomic-json'
import { expect, onTestFinished, test } from 'vitest'
import { fileWith } from '../../support/scratch.js'

/** A format as a user might write one: `name = value` lines of numbers and dates, with no care for the old text. */
const pairs = {
  name: 'pairs',
  holds: (value) => value instanceof Date || Number.isNaN(value),
  parse: (text) =>
    Object.fromEntries(
      text
        .split('\n')
        .filter((line) => line.trim() !== '')
        .map((line) => {
          const [, name, value] = /^(\w+) *= *(\S+)\s*$/.exec(line)
          return [name, value.endsWith('Z') ? new Date(value) : Number(value)]
        }),
    ),
  print: (doc) =>
    Object.entries(doc)
      .map(([name, value]) => `${name}=${value?.toJSON?.() ?? value}\n`)
      .join(''),
}
const options = { format: pairs }
const textOf = (path) => readFileSync(path, 'utf8')
const set = (values) => (doc) => void Object.assign(doc, values)

test('a format serves read, write, mutate and watch', async () => {
  const file = jsonFile(fileWith('a = 1\n'), options)
  const heard = new Promise((resolve) => onTestFinished(file.watch(resolve)))
  file.mutateSync(set({ b: 2 }))
  expect(await heard).toEqual({ a: 1, b: 2 })
  await file.write({ c: 3 })
  expect([textOf(file.path), await file.read()]).toEqual(['c=3\n', { c: 3 }])
})

test('a transaction spans formats, and a date is a string only where it must be', async () => {
  const [left, right] = [jsonFile(fileWith('at=2020-01-01T00:00:00Z'), options), fileWith('{} // c')]
  await transaction([left, right], ([from, to]) => {
    to.at = new Date(from.at)
    from.at.setUTCFullYear(2021)
  })
  expect(await left.read()).toEqual({ at: new Date('2021-01-01') })
  expect(await read(right)).toEqual({ at: '2020-01-01T00:00:00.000Z' })
})

test('dates and NaN pass through initial and write', async () => {
  const [path, initial] = [fileWith(), { at: new Date(0), n: Number.NaN }]
  await mutate(path, (doc) => void doc.at.setTime(5), { ...options, initial })
  expect([await read(path, options), initial.at.getTime()]).toEqual([{ at: new Date(5), n: Number.NaN }, 0])
  await write(path, initial, options)
  expect(await read(path, options)).toEqual(initial)
  await expect(write(path, { n: Infinity }, options)).rejects.toThrow('which pairs cannot hold')
})

test('no change writes nothing, whatever the format would print', () => {
  const path = fileWith('a  =  1')
  const { ino } = statSync(path)
  mutateSync(path, (doc) => ({ ...doc }), options)
  expect([textOf(path), statSync(path).ino]).toEqual(['a  =  1', ino])
})

test.each([
  ['another value', pairs, { b: 'hunter2' }, '/b'],
  ['a text that does not parse', pairs, { 'b b': 1 }, 'the top level'],
  ['the old text', { ...pairs, print: (_, text) => text }, { a: 2 }, '/a'],
  ['a key too many', { ...pairs, print: () => 'a=2\nz=1' }, { a: 2 }, '/z'],
])('a result that reads back as %s is refused', async (_, format, values, place) => {
  const path = fileWith('a=1\n')
  const error = await mutate(path, set(values), { format }).catch((thrown) => thrown)
  expect(error).toMatchObject({ code: 'EJSONEDIT', message: expect.stringContaining(`at ${place},`) })
  expect(error.message).not.toContain('hunter2')
  expect(textOf(path)).toBe('a=1\n')
})

test('encodings, limits and parse errors are the same in every format', async () => {
  const path = fileWith(Buffer.from('\ufeffa=1\n', 'utf16le'))
  await mutate(path, set({ a: 2 }), options)
  expect(readFileSync(path)).toEqual(Buffer.from('\ufeffa=2\n', 'utf16le'))
  const small = { ...pairs, maxBytes: 10 }
  await expect(mutate(path, set({ a: 22 }), { format: small })).rejects.toMatchObject({ code: 'EJSONLIMIT' })
  await mutate(path, set({ a: 22 }), { format: small, maxBytes: 12 })
  for (const content of ['?', Buffer.from([0xe9])])
    await expect(read(fileWith(content), options)).rejects.toThrow('is not valid pairs')
})

test('a document without keys is not a missing one', async () => {
  const path = fileWith('a=1\n')
  await write(path, {}, options)
  expect(await read(path, { ...options, initial: { a: 0 } })).toEqual({})
  expect(await read(fileWith(''), options)).toEqual({})
})

test('json() is a format like the others, and the function itself is not one', async () => {
  const context = { path: 'file', bigint: false, indent: '  ' }
  expect(json().print({ a: 2 }, '{"a": 1 /* c */}', context)).toBe('{"a": 2 /* c */}')
  await expect(read(fileWith('1'), { format: json })).rejects.toThrow('"format" must be a format')
})

test.each([
  ['{"a": 1} // c', 'comments are not allowed'],
  ['{"a": 1,}', 'trailing comma'],
])('json({ comments: false }) refuses %s, as JSON.parse does', async (text, cause) => {
  const file = jsonFile(fileWith(text), { format: json({ comments: false }) })
  const error = { code: 'EJSONPARSE', message: expect.stringContaining(cause) }
  for (const call of [() => file.read(), () => file.mutate(set({ a: 2 }))])
    await expect(call()).rejects.toMatchObject(error)
})

test('json({ comments: false }) keeps formatting, and takes no comment from another file', async () => {
  const strict = jsonFile(fileWith('{"u": "//", "n": 1.0}'), { format: json({ comments: false }) })
  await transaction([fileWith('[[1 /* c */]]'), strict], ([from, to]) => set({ list: from[0] })(to))
  expect(textOf(strict.path)).toBe('{"u": "//", "n": 1.0, "list": [1]}')
})
