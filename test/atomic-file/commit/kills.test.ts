import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { writeFile } from '@x/atomic-file'
import { race } from '@x/lock/testing'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ours } from '../../fixtures/file/writers.js'
import { actor, failure } from '../../support/actor.js'
import { posix, testWith } from '../../support/needs.js'
import { fileWith } from '../../support/scratch.js'

async function watchedFile() {
  const [file, reader] = [fileWith(Buffer.alloc(16 * 16_384), 'file'), await actor()]
  return { dir: dirname(file), file, reader, report: reader.play('file/reader', file) }
}

/** A writer that has stopped half way through a write. After `thaw()` it finishes, or exits. */
async function halfWritten(kind, ending = 'finish') {
  const [file, writer] = [fileWith('old', 'file'), await actor()]
  const write = (x, file, lock, ending) => {
    function* pieces() {
      yield 'first half, '
      x.say('half')
      x.freeze()
      if (ending === 'exit') process.exit(3)
      yield 'second half'
    }
    return x.file.writeFile(file, pieces(), { lock })
  }
  const written = writer.run(write, file, kind === 'locked', ending)
  await writer.heard('half')
  return { dir: dirname(file), file, writer, written }
}

test('readers never see a partial file while writers are killed at random', async () => {
  const { dir, file, reader, report } = await watchedFile()
  // The pauses choose where the kills fall, and order nothing.
  const pauses = fc.sample(fc.nat(40), { seed: 5, numRuns: 36, unbiased: true })
  const writers = Object.keys(ours)
  const killInTurn = async () => {
    while (pauses.length > 0) {
      const pause = pauses.pop()
      const way = writers[pauses.length % writers.length]
      const writer = await actor()
      const rewriting = writer.play('file/rewrite', way, file)
      await writer.heard('writing')
      await setTimeout(pause)
      await writer.kill()
      expect((await failure(rewriting)).code).toBe('DIED')
    }
  }
  await Promise.all([killInTurn(), killInTurn(), killInTurn()])
  reader.tell('stop')
  const { partial, versions } = await report
  expect(partial).toBe(false)
  expect(versions).toBeGreaterThan(5)

  await writeFile(file, 'last', { lock: true })
  expect(fs.readdirSync(dir)).toEqual(['file'])
})

test('control: the same reader catches fs.writeFile half way', async () => {
  const [{ file, report }, writer] = [await watchedFile(), await actor()]
  writer.play('file/rewrite', 'plain', file)
  expect(await report).toMatchObject({ partial: true })
})

for (const kind of ['plain', 'locked']) {
  testWith(posix)(`a later write clears what a killed ${kind} write left`, async () => {
    for (const [name, write] of Object.entries(ours)) {
      const { dir, file, writer } = await halfWritten(kind)
      await writer.kill()
      expect([fs.readdirSync(join(dir, '.file.stage')).sort(), fs.readFileSync(file, 'utf8')]).toEqual([
        ['.gitignore', expect.stringMatching(/^(write|fence)/)],
        'old',
      ])
      await write(file, [Buffer.from('new')])
      // A dead holder's lock is for the next writer that locks.
      const lockStays = kind === 'locked' && !['locked', 'transformFile'].includes(name)
      expect(fs.readdirSync(dir), name).toEqual(lockStays ? ['file', 'file.lock'] : ['file'])
    }
  })

  test(`process.exit() in a ${kind} write leaves nothing`, async () => {
    const { dir, file, writer } = await halfWritten(kind, 'exit')
    writer.thaw()
    expect(await writer.exited).toEqual([3, null])
    expect([fs.readdirSync(dir), fs.readFileSync(file, 'utf8')]).toEqual([['file'], 'old'])
  })
}

test("a living writer's temporary file is left alone", async () => {
  const { dir, file, writer, written } = await halfWritten('plain')
  for (const write of Object.values(ours)) await write(file, [Buffer.from('between')])
  writer.thaw()
  await written
  expect([fs.readdirSync(dir), fs.readFileSync(file, 'utf8')]).toEqual([['file'], 'first half, second half'])
})

async function countWith(...forms) {
  const file = fileWith('0')
  const { errors } = await race({
    module: new URL('../../fixtures/file/count.js', import.meta.url),
    data: { file, forms },
    during: (racers) => Promise.all(racers.map((racer) => racer.reachedOrBlocked('read'))),
  })
  expect(errors).toEqual([])
  return Number(fs.readFileSync(file, 'utf8'))
}

test('transformFile loses no update between processes', async () => {
  expect(await countWith('async', 'sync', 'async', 'sync')).toBe(400)
})

test('control: a read and an atomic write lose some', async () => {
  expect(await countWith(...Array(4).fill('naive'))).toBeLessThan(400)
})
