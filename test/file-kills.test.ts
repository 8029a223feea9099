import fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { writeFile } from '@x/atomic-file'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { start } from './fixtures/file/child.js'
import { ours } from './fixtures/file/writers.js'
import { posix, testWith } from './support/needs.js'
import { scratch } from './support/scratch.js'

function fileWith(content) {
  const dir = scratch()
  fs.writeFileSync(join(dir, 'file'), content)
  return { dir, file: join(dir, 'file') }
}

async function watchedFile() {
  const { dir, file } = fileWith(Buffer.alloc(16 * 16_384))
  const reader = start('reader.js', [file])
  await reader.line()
  return { dir, file, reader }
}

test('readers never see a partial file while writers are killed at random', async () => {
  const { dir, file, reader } = await watchedFile()
  // The pauses choose where the kills fall, and order nothing.
  const pauses = fc.sample(fc.nat(40), { seed: 5, numRuns: 36, unbiased: true })
  const writers = Object.keys(ours)
  const killInTurn = async () => {
    while (pauses.length > 0) {
      const pause = pauses.pop()
      const writer = start('rewrite.js', [writers[pauses.length % writers.length], file])
      await writer.line()
      await setTimeout(pause)
      expect(await writer.kill()).toEqual([null, 'SIGKILL'])
    }
  }
  await Promise.all([killInTurn(), killInTurn(), killInTurn()])
  reader.endInput()
  const { partial, versions } = await reader.json()
  expect(partial).toBe(false)
  expect(versions).toBeGreaterThan(5)

  await writeFile(file, 'last', { lock: true })
  expect(fs.readdirSync(dir)).toEqual(['file'])
})

test('control: the same reader catches fs.writeFile half way', async () => {
  const { file, reader } = await watchedFile()
  start('rewrite.js', ['plain', file])
  expect(await reader.json()).toMatchObject({ partial: true })
})

for (const kind of ['plain', 'locked']) {
  testWith(posix)(`a later write clears what a killed ${kind} write left`, async () => {
    for (const [name, write] of Object.entries(ours)) {
      const { dir, file } = fileWith('old')
      const writer = start('half-write.js', [file, kind, 'finish'])
      await writer.line()
      await writer.kill()
      expect([fs.readdirSync(join(dir, '.file.stage')).length, fs.readFileSync(file, 'utf8')]).toEqual([
        1,
        'old',
      ])
      await write(file, [Buffer.from('new')])
      // A dead holder's lock is for the next writer that locks.
      const lockStays = kind === 'locked' && !['locked', 'transformFile'].includes(name)
      expect(fs.readdirSync(dir), name).toEqual(lockStays ? ['file', 'file.lock'] : ['file'])
    }
  })

  test(`process.exit() in a ${kind} write leaves nothing`, async () => {
    const { dir, file } = fileWith('old')
    const writer = start('half-write.js', [file, kind, 'exit'])
    writer.send()
    expect(await writer.ended).toEqual([3, null])
    expect([fs.readdirSync(dir), fs.readFileSync(file, 'utf8')]).toEqual([['file'], 'old'])
  })
}

test("a living writer's temporary file is left alone", async () => {
  const { dir, file } = fileWith('old')
  const writer = start('half-write.js', [file, 'plain', 'finish'])
  await writer.line()
  for (const write of Object.values(ours)) await write(file, [Buffer.from('between')])
  writer.send()
  expect(await writer.ended).toEqual([0, null])
  expect([fs.readdirSync(dir), fs.readFileSync(file, 'utf8')]).toEqual([['file'], 'first half, second half'])
})

async function countWith(...forms) {
  const { file } = fileWith('0')
  const counters = forms.map((form) => start('count.js', [file, form, 100]))
  for (const counter of counters) await counter.line()
  for (const counter of counters) counter.send()
  for (const counter of counters) expect(await counter.ended).toEqual([0, null])
  return Number(fs.readFileSync(file, 'utf8'))
}

test('transformFile loses no update between processes', async () => {
  expect(await countWith('async', 'sync', 'async', 'sync')).toBe(400)
})

test('control: a read and an atomic write lose some', async () => {
  let count = 400
  // On a loaded machine the counters may happen to run one after another.
  for (let round = 0; round < 10 && count === 400; round++) count = await countWith(...Array(4).fill('naive'))
  expect(count).toBeLessThan(400)
})
