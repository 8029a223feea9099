import { cpSync, lstatSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { mutate, readSync, transaction } from '@x/atomic-json'
import { expect } from 'vitest'
import { actor } from '../support/actor.js'
import { posix, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

// The record lies with the first, which is not the first to be locked. The last does not exist yet.
const NAMES = ['z/queue.json', 'a/done.json', 'a/new.json']
const options = { initial: { version: 1 }, fsync: false }
const filesIn = (dir) => NAMES.map((name) => join(dir, name))
const versionsIn = (dir) =>
  filesIn(dir)
    .map((file) => readSync(file, options).version)
    .join('')

function fresh() {
  const dir = scratch()
  for (const name of ['z', 'a']) mkdirSync(join(dir, name))
  for (const file of filesIn(dir).slice(0, 2)) writeFileSync(file, '{"version":1}')
  return dir
}

function copyOf(dir) {
  const copy = scratch()
  cpSync(dir, copy, {
    recursive: true,
    preserveTimestamps: true,
    filter: (path) => !lstatSync(path).isSocket(),
  })
  return copy
}

/** What a run leaves when it is killed at its first step, its second, and so on until it gets through. */
async function* wrecks(how, prepare = fresh) {
  for (let step = 1; ; step++) {
    const dir = prepare()
    const writer = await actor()
    await expect(writer.play('json/die-at', how, step, filesIn(dir))).rejects.toMatchObject({ code: 'DIED' })
    const [status, signal] = await writer.exited
    if (status === 0) return
    expect(signal).toBe('SIGKILL')
    yield dir
  }
}

/** The versions that plain readers see once a writer has been at one file alone. */
async function afterNextWriter(wreck, index) {
  const dir = copyOf(wreck)
  const files = filesIn(dir)
  await mutate(files[index], (doc) => ({ ...doc, touched: true }), options)
  const versions = versionsIn(dir)

  await transaction(files, () => {}, options)
  expect(versionsIn(dir)).toBe(versions)
  expect(readSync(files[index]).touched).toBe(true)
  const left = readdirSync(dir, { recursive: true }).filter((name) => !['z', 'a', ...NAMES].includes(name))
  expect(left).toEqual([])
  return versions
}

/** For each step, the outcome, which must not depend on which file is written next. */
async function outcomesOf(dirs) {
  const outcomes = []
  for await (const dir of dirs) {
    const results = new Set(await Promise.all(NAMES.map((_, index) => afterNextWriter(dir, index))))
    outcomes.push([...results].join('/'))
  }
  return outcomes
}

for (const how of ['async', 'sync']) {
  testWith(posix)(`killed at any step, a transaction (${how}) is all or nothing`, async () => {
    // A slow run has more steps, for its heartbeats, so the commit is not at the same one in each.
    expect((await outcomesOf(wrecks(how))).join(' ')).toMatch(/^(111 ){10,}(111 |222 )*222( 222){5}$/)
  })
}

testWith(posix)('so it stays if the writer that finishes it is killed at any step too', async () => {
  let torn = ''
  for await (torn of wrecks('sync')) if (versionsIn(torn) === '211') break
  expect(versionsIn(torn)).toBe('211')
  expect((await outcomesOf(wrecks('recover', () => copyOf(torn)))).join(' ')).toMatch(/^222( 222){5,}$/)
})

testWith(posix)('control: one mutate after another is left half done', async () => {
  let outcome = '111'
  for await (const dir of wrecks('naive')) {
    outcome = await afterNextWriter(dir, 1)
    if (outcome !== '111') break
  }
  expect(outcome).toBe('211')
})
