import { appendFileSync, readFileSync, statSync } from 'node:fs'
import { jsonFile, mutate, transaction } from '@x/atomic-json'
import { dotenv } from '@x/atomic-json/dotenv'
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import { describe, expect, test } from 'vitest'
import { fileWith } from '../../support/scratch.js'

const textOf = ({ path }) => readFileSync(path, 'utf8')

test('one transaction migrates and changes a file of each format', async () => {
  const migrations = [(doc) => ({ ...doc, mode: 'new' })]
  const files = [
    [toml(), 'id = 9007199254740993 # c\n'],
    [yaml(), 'id: 9007199254740993 # c\n'],
    [dotenv(), 'id=9007199254740993 # c\n'],
  ].map(([format, text]) => jsonFile(fileWith(text), { format, migrations }))
  await transaction(files, (docs) => {
    for (const doc of docs) doc.mode += 'er'
  })
  expect(files.map(textOf)).toEqual([
    'id = 9007199254740993 # c\nmode = "newer"\nversion = 1\n',
    'id: 9007199254740993 # c\nmode: newer\nversion: 1\n',
    'id=9007199254740993 # c\nmode=newer\nversion=1\n',
  ])
})

test('a date that is changed in place is written, and one that is not writes nothing', async () => {
  const file = jsonFile(fileWith('day = 2020-01-01\nat = 07:32:00.123456\n'), { format: toml() })
  const { ino } = statSync(file.path)
  await file.mutate((doc) => ({ ...doc }))
  expect(statSync(file.path).ino).toBe(ino)
  await file.mutate((doc) => void doc.day.setUTCFullYear(2021))
  expect(textOf(file)).toBe('day = 2021-01-01\nat = 07:32:00.123456\n')
})

test.each([toml(), dotenv()])('no change to an empty $name file writes nothing', async (format) => {
  const file = jsonFile(fileWith(''), { format })
  await file.mutate(() => {})
  expect(textOf(file)).toBe('')
})

test('mutate gives the document in which aliases have followed their anchor', async () => {
  const file = jsonFile(fileWith('a: &a 1\nb: *a\n'), { format: yaml() })
  expect(await file.mutate((doc) => ({ ...doc, a: 2 }))).toEqual({ a: 2, b: 2 })
})

test('a YAML file of several documents is not corrupt, and is never reset', async () => {
  const file = jsonFile(fileWith('a: 1\n---\nb: 2\n'), { format: yaml(), ifCorrupt: 'reset', initial: {} })
  await expect(file.mutate(() => {})).rejects.toMatchObject({ code: 'EJSONPARSE', documents: 2 })
})

describe.each([
  ['TOML', toml(), 'a = "1"\n'],
  ['YAML', yaml(), 'a: "1"\n'],
  ['dotenv', dotenv(), 'a="1"\n'],
])('%s', (_, format, line) => {
  const change = (path) => mutate(path, (doc) => ({ ...doc, a: '2' }), { format, fsync: false })

  test.each([
    ['NUL bytes', '\0'.repeat(20)],
    ['UTF-16 without a byte order mark', Buffer.from(line, 'utf16le')],
    ['merge conflict', `${line.replace('a', 'b')}<<<<<<< HEAD\n${line}=======\n${line}>>>>>>> main\n`],
    ['legacy encoding', Buffer.from(`# é\n${line}`, 'latin1')],
  ])('the error names %s, and the file is left alone', async (cause, content) => {
    const path = fileWith(content)
    await expect(change(path)).rejects.toMatchObject({
      code: 'EJSONPARSE',
      message: expect.stringContaining(cause),
    })
    expect(readFileSync(path)).toEqual(Buffer.from(content))
  })

  test.each(['utf8', 'utf16le'])('%s with a byte order mark and CRLF is kept', async (encoding) => {
    const saved = (text) => Buffer.from(`\ufeff# é\n${text}`.replaceAll('\n', '\r\n'), encoding)
    const path = fileWith(saved(line))
    await change(path)
    expect(readFileSync(path)).toEqual(saved(line.replace('1', '2')))
  })
})

describe('with defaults, a YAML file is edited as it is without', () => {
  const defaults = { base: { y: 2 }, mode: 1 }
  test.each([
    ['base: &b\n  x: 1\nother: *b\n', (doc) => Object.assign(doc, { z: 1 })],
    ['base: &b\n  x: 1\nother:\n  <<: *b\n', (doc) => void Object.assign(doc.base, { x: 3 })],
    ['other: &b\n  x: 1\nbase: *b\n', (doc) => void Object.assign(doc.other, { x: 3 })],
    ['pw: !secret x\nmode: 0644\n', (doc) => Object.assign(doc, { a: doc.pw, b: doc.mode })],
    ['pw: !secret x\nmode: 0644\n', (doc) => Object.assign(doc, { a: 'x', b: 644 })],
    ['pw: !secret x\nmode: 0644\n', (doc) => ({ ...doc, a: doc.pw, b: 644 })],
  ])('%j by %s', async (text, edit) => {
    const [bare, filled] = [{}, { defaults }].map((more) =>
      jsonFile(fileWith(text), { format: yaml(), ...more }),
    )
    await bare.mutate(edit)
    expect(await filled.mutate(edit)).toEqual(await filled.read())
    expect(textOf(filled)).toBe(textOf(bare))
    expect(textOf(bare)).not.toBe(text)
  })
})

test('aliases follow an edit, also one that is merged with a save, and never a whole write', async () => {
  const text = 'a: &x 1\nb: *x\n'
  const [written, based, merged] = [0, 1, 2].map(() => jsonFile(fileWith(text), { format: yaml() }))
  await written.write({ a: 2, b: 1 })
  expect(await written.read()).toEqual({ a: 2, b: 1 })
  await based.write({ a: 2, b: 1 }, { base: { a: 1, b: 1 } })
  expect(textOf(based)).toBe('a: &x 2\nb: *x\n')
  await merged.mutate((doc) => {
    doc.a = 2
    appendFileSync(merged.path, 'c: *x\n')
  })
  expect(textOf(merged)).toBe('a: &x 2\nb: *x\nc: *x\n')
})

test.each([
  [yaml(), 'pw: !secret db\nhosts: [a]\n', (doc) => doc.hosts.push('db'), 'hosts: [a, db]\n'],
  [yaml(), 'mode: 0644\n', (doc) => Object.assign(doc, { port: 644, was: 1 }), 'port: 644\n'],
  [yaml(), 'mode: 0644\n', (doc) => Object.assign(doc, { was: doc.mode }), 'was: 0644\n'],
  [toml(), 'rate = 1.0\n', (doc) => Object.assign(doc, { tries: [1] }), 'tries = [1]\n'],
])(
  'a change that is merged with a save is spelled as it would be alone: %#',
  async (format, text, edit, line) => {
    const file = jsonFile(fileWith(text), { format })
    await file.mutate((doc) => {
      edit(doc)
      appendFileSync(file.path, '# saved\n')
    })
    expect(textOf(file)).toContain(line)
    expect(textOf(file)).toContain('# saved\n')
  },
)
