// Releases on Windows, where a symlink needs a privilege: windows.cjs refuses every one.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { listReleases, pinDirectory, publishDirectory, rollbackDirectory } from '@x/atomic-file'
import { expect, test } from 'vitest'
import { actor, actors } from '../support/actor.js'
import { scratch } from '../support/scratch.js'

const publish = (root, label, keep = 0) =>
  publishDirectory(root, (dir) => writeFileSync(join(dir, 'version'), label, { mode: 0o444 }), {
    label,
    keep,
  })
const labels = async (root) => (await listReleases(root)).map(({ label }) => label)

test('a directory is published, pinned, rolled back and removed with no symlink', async () => {
  const root = scratch()
  await publish(root, 'a')
  const pin = await pinDirectory(root)
  await publish(root, 'b')
  await publish(root, 'c', 1)
  expect(await labels(root)).toEqual(['c', 'b', 'a'])
  const { path } = await rollbackDirectory(root)
  expect(readFileSync(join(root, 'current'), 'utf8')).toBe(`x-release 1 ${basename(path)}\n`)
  expect([path, pin.path].map((dir) => readFileSync(join(dir, 'version'), 'utf8'))).toEqual(['b', 'a'])
  await pin.release()
  await publish(root, 'd')
  expect(await labels(root)).toEqual(['d'])
})

test('pins that race with publishes get whole releases, and a killed build is cleared', async () => {
  const root = scratch()
  const publishMany = async (x, root, times) => {
    const build = (dir) => ['one', 'two'].map((name) => x.fs.writeFileSync(`${dir}/${name}`, dir))
    for (let i = 0; i < times; i++) await x.file.publishDirectory(root, build)
  }
  const pinUntilTold = async (x, root) => {
    const seen = new Set()
    let isOver = false
    x.hear('over').then(() => (isOver = true))
    while (!isOver) {
      const { path, release } = await x.file.pinDirectory(root)
      for (const name of ['one', 'two'])
        seen.add((await x.fs.promises.readFile(`${path}/${name}`, 'utf8')) === path)
      await release()
    }
    return [...seen]
  }
  const [[first, second], reader, victim] = await Promise.all([actors(2), actor(), actor()])
  await first.run(publishMany, root, 1)
  victim.run((x, root) => x.file.publishDirectory(root, () => [x.say('in'), x.freeze()]), root)
  await victim.heard('in')
  await victim.kill()
  const reading = reader.run(pinUntilTold, root)
  await Promise.all([first, second].map((each) => each.run(publishMany, root, 8)))
  reader.tell('over')
  expect(await reading).toEqual([true])
  const { path } = await publish(root, 'last')
  expect(readdirSync(root).filter((name) => !name.includes(basename(path)))).toEqual(['current'])
})
