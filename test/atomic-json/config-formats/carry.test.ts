import { readFileSync } from 'node:fs'
import { inspect } from 'node:util'
import { json, jsonFile, transaction } from '@x/atomic-json'
import { dotenv } from '@x/atomic-json/dotenv'
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import { expect, test } from 'vitest'
import { fileWith } from '../../support/scratch.js'
import { changed, rename } from './support.js'

const [J, Y, T, E] = [json(), yaml(), toml(), dotenv()]
const renamed = (d) => rename(d, 'a', 'b')
const copied = (d) => (d.b = d.a)
const moved = (d) => Object.assign(d, { b: { c: d.a }, a: undefined })
const replaced = (d) => Object.assign(d, { a: undefined, b: 1 })
const spread = (d) => (d.b = { ...d.a, n: 1 })

test.each([
  [Y, renamed, '# up\na: !secret pw # why\nz: 1\n', '# up\nb: !secret pw # why\nz: 1\n'],
  [Y, moved, 'a: # one\n  # two\n  m: 0644 # three\n', 'b:\n  c: # one\n    # two\n    m: 0644 # three\n'],
  [Y, copied, 'a: >-\n  x\n  y\n', 'a: >-\n  x\n  y\nb: >-\n  x\n  y\n'],
  [Y, copied, 'a: yes\nb: 1 # on b\n', 'a: yes\nb: yes # on b\n'],
  [Y, spread, 'a:\n  v: 1.0 # c\n', "a:\n  v: 1.0 # c\nb:\n  v: 1.0 # c\n  'n': 1\n"],
  [Y, (d) => d.z.push(d.a), 'a:\n  t: !t x,y\nz: [1]\n', "a:\n  t: !t x,y\nz: [1, {t: !t 'x,y'}]\n"],
  [Y, (d) => (d.b = 'pw'), 'a: !secret pw\n', 'a: !secret pw\nb: pw\n'],
  [Y, renamed, 'a: true # why\nz: 1\n', 'b: true # why\nz: 1\n'],
  [Y, replaced, 'a: 1 # why\nz: 2\n', 'z: 2\nb: 1\n'],
  [Y, (d) => (d.b = [...d.a]), 'a: !t [1]\n', 'a: !t [1]\nb: !t [1]\n'],
  [T, (d) => Object.assign(d, { b: d.a, a: undefined, n: 1 }), 'a = 1.0\n', 'b = 1.0\nn = 1\n'],
  [T, moved, 'a.v = 1 # c\n', '[b.c]\nv = 1 # c\n'],
  [T, renamed, '[a] # t\nv = 1.0 # c\n[z]\n[[a.w]]\n', '[b] # t\nv = 1.0 # c\n[z]\n[[b.w]]\n'],
  [T, renamed, 'a.v = 0x10\nz = 1\na.w = 1\n', 'b.v = 0x10\nz = 1\nb.w = 1\n'],
  [T, moved, '[a]\n# c\nv = 1.0\n[z]\n[a.w]\n', '[z]\n\n[b.c]\n# c\nv = 1.0\n\n[b.c.w]\n'],
  [T, moved, 'a = [ # c\n  1e3,\n] # d\n', '[b]\nc = [ # c\n  1e3,\n] # d\n'],
  [T, spread, '[a]\nv = 1.0 # c\n', '[a]\nv = 1.0 # c\n\n[b]\nv = 1.0 # c\nn = 1\n'],
  [E, renamed, 'a=$H/x # c\nz=$b\n', 'b=$H/x # c\nz=$b\n'],
  [E, (d) => (d.b = '$H'), 'a=$H\n', "a=$H\nb='$H'\n"],
  [J, moved, '{\n  "a": [\n    1.0 // c\n  ]\n}', '{\n  "b": {\n    "c": [\n      1.0 // c\n    ]\n  }\n}'],
  [J, copied, '{"a":1.0}', '{"a":1.0,"b":1.0}'],
  [J, (d) => (d.b = 1), '{"a":1.0}', '{"a":1.0,"b":1}'],
])('a value carries its own text, and an equal one does not: %#', (format, edit, before, after) => {
  expect(changed(format, before, edit)).toBe(after)
})

test.each([
  [Y, 'a: !secret pw', 'other', 'a: !secret other'],
  [Y, 'a: !Ref port', 80, 'a: 80'],
  [Y, 'a: 0644', 755, 'a: 0755'],
  [Y, 'a: 0.5', 2, 'a: 2.0'],
  [Y, 'a: yes', 'no', 'a: no'],
  [T, 'a.b = true # c\nz = 1', '1', 'a = "1" # c\nz = 1'],
  [T, 'a = 07:32:00', new Date('0000-01-01T08:00Z'), 'a = 08:00:00'],
  [E, 'a=abc#123 # c', 'new', 'a=new # c'],
  [E, 'a="abc"#c', 'new', 'a="new" #c'],
  [E, 'a=$OLD', 'pa$word', "a='pa$word'"],
])('a value that is replaced keeps its type if it fits: %#', (format, before, value, after) => {
  expect(changed(format, before, (d) => (d.a = value))).toBe(after)
})

test('a spread, write and a merged write take no equal value for a copy, and still see a rename', async () => {
  const file = jsonFile(fileWith('lr = 1.0\na = 2.0\n'), { format: T })
  await file.mutate((doc) => ({ ...doc, x: 1 }))
  const base = await file.read()
  await file.write({ ...base, y: 1 }, { base })
  await file.write({ lr: 1, b: 2, x: 1, y: 1, z: 1 })
  expect(readFileSync(file.path, 'utf8')).toBe('lr = 1.0\nb = 2.0\nx = 1\ny = 1\nz = 1\n')
})

test('a value carries its text to another file of a transaction', async () => {
  const files = ['a: !secret pw\n', 'z: 1\r\n'].map((text) => fileWith(text))
  await transaction(files, ([from, to]) => void Object.assign(to, { b: from.a }), { format: Y })
  expect(readFileSync(files[1], 'utf8')).toBe('z: 1\r\nb: !secret pw\r\n')
})

test('the document prints as plain data in the callback, and is that afterwards', async () => {
  const file = jsonFile(fileWith('a = 1.0\n'), { format: T })
  const doc = await file.mutate((doc) => expect(inspect(doc)).toBe('{ a: 1 }') && undefined)
  expect(Object.getOwnPropertyDescriptors(doc)).toEqual(Object.getOwnPropertyDescriptors({ a: 1 }))
})
