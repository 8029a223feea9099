import { readFileSync, statSync } from 'node:fs'
import { jsonFile, transaction } from '@x/atomic-json'
import { dotenv } from '@x/atomic-json/dotenv'
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import { expect, test } from 'vitest'
import { fileWith } from '../../../../test/support/scratch.js'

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
