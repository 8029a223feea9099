// Landlock, in which coding agents run, can refuse every rename between directories.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { mutate } from '@x/atomic-json'
import { afterAll, expect } from 'vitest'
import { actor, actors, failure } from '../../support/actor.js'
import { hold } from '../../support/locking.js'
import { grantable, procfs, program, succeeds, testWith } from '../../support/needs.js'
import { fileWith } from '../../support/scratch.js'

const home = mkdtempSync(join(tmpdir(), 'x-landlock-'))
const box = join(home, 'landlock')
afterAll(() => rmSync(home, { recursive: true }))
spawnSync('gcc', ['-o', box, join(import.meta.dirname, '../../fixtures/landlock.c')])
const test = testWith(
  procfs,
  program('gcc'),
  grantable('Landlock', succeeds(box, 'true'), 'run on Linux 5.13'),
)
const boxed = { prefix: [box] }
const all = (path) => readdirSync(dirname(path)).sort()

test('control: a rename out of a directory is refused there', async () => {
  const move = (x, path) => [x.fs.mkdirSync(`${path}.d`), x.fs.renameSync(path, `${path}.d/file`)]
  expect(await failure((await actor(boxed)).run(move, fileWith('{}')))).toMatchObject({ code: 'EXDEV' })
})

test('every writer works, keeps the mode and leaves nothing', async () => {
  const path = fileWith('[]')
  const { mode } = statSync(path)
  const writeAll = async (x, path) => {
    const seen = []
    const note = () => seen.push(x.fs.readFileSync(path, 'utf8').replace(/\s/g, ''))
    note(await x.require('@x/write-file-atomic')(path, '[1]'))
    note(await x.file.writeFile(path, ['[', '2]']))
    note(await x.json.mutate(path, (list) => void list.push(3), { backup: true }))
    note(x.json.transactionSync([path, `${path}2`], (lists) => lists.fill([4]), { initial: [] }))
    await x.file.writeFile(`${path}3`, 'new', { flag: 'wx' })
    await x.json.jsonFile(`${path}2`).remove()
    return seen
  }
  expect(await (await actor(boxed)).run(writeAll, path)).toEqual(['[1]', '[2]', '[2,3]', '[4]'])
  expect([all(path), statSync(path).mode]).toEqual([['doc.json', 'doc.json.last-good', 'doc.json3'], mode])
})

test("a killed holder's lock is taken over, and no update is lost beside processes outside", async () => {
  const path = fileWith('{"n":0}')
  const [holder, outside] = await actors(2)
  await holder.run(hold, path)
  await holder.kill()
  const inside = await actors(2, boxed)
  const count = async (x, path, times) => {
    for (let n = 0; n < times; n++) await x.json.mutate(path, (doc) => void doc.n++)
  }
  await inside[0].run(count, path, 1)
  await Promise.all([outside, ...inside].map((each) => each.run(count, path, 20)))
  expect([JSON.parse(readFileSync(path, 'utf8')), all(path)]).toEqual([{ n: 61 }, ['doc.json']])
})

for (const end of ['thawed', 'killed']) {
  test(`the fence holds for a writer that is frozen before its last rename, and then ${end}`, async () => {
    const [path, writer] = [fileWith('[]'), await actor(boxed)]
    const frozen = writer.run((x, path) => {
      let renames = 0
      x.intercept(({ name }, proceed) => {
        if (name === 'rename' && ++renames === 2) [x.say('frozen'), x.freeze()]
        return proceed()
      })
      x.json.mutateSync(path, (list) => void list.push('late'))
    }, path)
    await writer.heard('frozen')
    rmSync(`${path}.lock`)
    writeFileSync(path, '[]')
    if (end === 'killed') await writer.kill()
    await mutate(path, (list) => void list.push('next'))
    writer.thaw()
    expect((await failure(frozen)).code).toBe(end === 'killed' ? 'DIED' : 'ELOCKLOST')
    expect([JSON.parse(readFileSync(path, 'utf8')), all(path)]).toEqual([['next'], ['doc.json']])
  })
}
