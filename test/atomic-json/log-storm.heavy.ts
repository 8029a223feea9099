import { jsonLines } from '@x/atomic-json'
import { expect, test } from 'vitest'
import { actor } from '../support/actor.js'
import { fileWith } from '../support/scratch.js'

const WRITERS = 3
const KILLS = Number(process.env.KILLS ?? 30)

/** Appends without end, and drops the filler from the log after every seventh record. */
async function writing(x, path, name, isNaive) {
  const log = x.json.jsonLines(path)
  for (let n = 0; ; n++) {
    await Promise.all([
      log.append({ filler: 'x'.repeat(n % 3 ? 10 : 200_000) }),
      log.append({ id: `${name}.${n}` }),
    ])
    x.say('appended', `${name}.${n}`)
    if (n % 7 < 6) continue
    if (!isNaive) await log.compact((records) => records.filter(({ id }) => id))
    else {
      const lines = x.fs.readFileSync(path, 'utf8').match(/^\{"id".*\n/gm)
      await x.file.writeFile(path, lines.join(''))
    }
  }
}

/** Kills writers wherever they happen to be, under a follower that fails on any broken line. */
async function storm(isNaive) {
  const log = jsonLines(fileWith())
  const acknowledged = []
  const [followed, broken] = [new Set(), []]
  const following = (async () => {
    for await (const { id } of log.read({ follow: true, onError: (error) => broken.push(error) })) {
      if (id === 'last') return
      followed.add(id)
    }
  })()
  let born = 0
  const slot = async () => {
    while (born < KILLS) {
      const name = born++
      const writer = await actor()
      const failed = writer.run(writing, log.path, name, isNaive)
      for (let count = 5 + (name % 17); count > 0; count--)
        acknowledged.push(await Promise.race([writer.heard('appended'), failed]))
      await writer.kill()
    }
  }
  await Promise.all(Array.from({ length: WRITERS }, slot))
  await log.append({ id: 'last' })
  await following
  const stored = []
  for await (const { id } of log.read()) if (id) stored.push(id)
  const kept = new Set(stored)
  return {
    broken,
    twice: stored.length - kept.size,
    lost: acknowledged.filter((id) => !kept.has(id)),
    missed: acknowledged.filter((id) => !followed.has(id)),
  }
}

test('under kills and compactions no acknowledged record is lost, repeated or seen in part', async () => {
  expect(await storm(false)).toEqual({ broken: [], twice: 0, lost: [], missed: [] })
})

test('control: compacting by reading and writing loses some', async () => {
  expect((await storm(true)).lost).not.toEqual([])
})
