// Races the recipes of docs/migration.md in real processes. Its code samples are run as they are printed.
import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { jsonFile, readSync } from '@x/atomic-json'
import Conf from 'conf'
import { expect, test } from 'vitest'
import * as naive from './fixtures/naive.js'
import { actor, actors } from './support/actor.js'
import { posix, testWith } from './support/needs.js'
import { scratch } from './support/scratch.js'

const ROUNDS = 5
const samples = [...readFileSync('docs/migration.md', 'utf8').matchAll(/^```ts\r?\n(.*?)^```/gms)].map(
  ([, code]) => code.replace(/^import (.*) from (.*)$/gm, 'const $1 = require($2)'),
)
const [MUTATE, LOCK, ADVISORY, COMPAT, CONF] = samples

/** Two processes, whose home and working directory are `dir`. */
async function racersIn(dir) {
  const racers = await actors(2, { env: { HOME: dir, USERPROFILE: dir } })
  for (const racer of racers) await racer.run((_, dir) => process.chdir(dir), dir)
  return racers
}

const repeat = (racer, code) =>
  racer.run(
    async (x, code, rounds) => {
      const sample = new (async () => {}).constructor('require', 'console', code)
      for (let round = 0; round < rounds; round++) await sample(x.require, { log() {} })
    },
    code,
    ROUNDS,
  )

test('every sample is raced here', () => expect(samples).toHaveLength(5))

test.each([
  ['mutate', MUTATE, 'state.json', 1],
  ['a lock', LOCK, 'runs', 2],
  ['conf', CONF, '.config/my-app-nodejs/config.json', 1],
])(
  'the sample for %s loses no count; control: beside a writer without the lock',
  async (_, code, name, perRound) => {
    const dir = scratch()
    const path = join(dir, name)
    const count = () => readSync(path).runs ?? readSync(path)
    writeFileSync(join(dir, 'runs'), '0')
    const [one, other] = await racersIn(dir)
    await Promise.all([repeat(one, code), repeat(other, code)])
    expect(count()).toBe(2 * ROUNDS * perRound)

    await naive.mutate(path, () => repeat(one, code))
    expect(count()).toBeLessThan(3 * ROUNDS * perRound)
  },
)

test('the advisory sample waits for proper-lockfile; control: a lock of another name', async () => {
  const dir = scratch()
  const [old, moved] = await racersIn(dir)
  const race = async (code, isHeard) => {
    writeFileSync(join(dir, 'state.json'), '{"runs":0}')
    const held = old.run(async (x) => {
      const release = await x.require('proper-lockfile').lock('state.json', { stale: 10_000 })
      await x.naive.mutate('state.json', async (state) => {
        state.runs++
        x.say('read')
        await x.hear('write')
      })
      await release()
    })
    await old.heard('read')
    const ran = repeat(moved, code)
    await (isHeard ? moved.heard('waiting') : ran)
    old.tell('write')
    await Promise.all([held, ran])
    return readSync(join(dir, 'state.json')).runs
  }
  const withLockOption = (option) => ADVISORY.replace('const lock = {', `const lock = { ${option},`)
  expect(await race(withLockOption("onWait: () => process.send({ topic: 'waiting' })"), true)).toBe(
    ROUNDS + 1,
  )
  expect(await race(withLockOption("lockPath: 'other.lock'"), false)).toBe(1)
})

test('with the write-file-atomic sample a reader sees only whole files; control: node:fs', async () => {
  const dir = scratch()
  const racers = await racersIn(dir)
  const seenDuring = async (code) => {
    writeFileSync(join(dir, 'notes.txt'), 'one')
    // A reader looks after each file operation of either writer.
    for (const racer of racers)
      await racer.run((x) => {
        x.seen = new Set()
        x.stop ??= x.intercept((_, proceed) => {
          x.seen.add(x.fs.readFileSync('notes.txt', 'utf8'))
          return proceed()
        })
      })
    await Promise.all(racers.map((racer) => repeat(racer, code)))
    return (await Promise.all(racers.map((racer) => racer.run((x) => [...x.seen])))).flat()
  }
  const inPlace = "require('fs').writeFileSync('notes.txt', Buffer.from('two'))"
  const seen = await seenDuring(COMPAT)
  expect(seen).toContain('three')
  expect(['one', 'two', 'three']).toEqual(expect.arrayContaining(seen))
  expect(await seenDuring(inPlace)).toContain('')
})

// The rows of the table for conf. Each is interrupted, between its read and its write, by another process's change.
test.each([
  ['store = value', '{"a":1}', { a: 1, mine: true, theirs: true }],
  ['clearInvalidConfig', '{"a":', { mine: true, theirs: true }],
])("the row for %s keeps another process's key; control: conf", async (_, content, expected) => {
  const other = await actor()
  const race = async (isConf) => {
    const cwd = scratch()
    const path = join(cwd, 'config.json')
    writeFileSync(path, content)
    utimesSync(path, 1e9, 1e9)
    const options = { defaults: {}, ifCorrupt: 'reset' }
    const [conf, file] = [isConf && new Conf({ cwd, clearInvalidConfig: true }), jsonFile(path, options)]
    const base = conf ? conf.store : file.readSync()
    await other.run(
      (x, path, options) => x.json.mutate(path, (doc) => ({ ...doc, theirs: true }), options),
      path,
      options,
    )
    if (conf) conf.store = { ...base, mine: true }
    else file.writeSync({ ...base, mine: true }, { base })
    return readSync(path)
  }
  expect(await race(false)).toEqual(expected)
  expect(await race(true)).not.toHaveProperty('theirs')
})

testWith(posix)("the sample for conf opens its file to nobody; control: conf's 0666 as `mode`", async () => {
  const dir = scratch()
  const [racer] = await racersIn(dir)
  const cwd = join(dir, '.config', 'my-app-nodejs')
  const modeAfter = async (code) => {
    await repeat(racer, code)
    return statSync(join(cwd, 'config.json')).mode & 0o777
  }
  mkdirSync(cwd, { recursive: true })
  expect(await modeAfter(CONF)).toBe(0o600)
  expect(await modeAfter(CONF.replace('indent:', 'mode: 0o666, indent:'))).toBe(0o666)
})
