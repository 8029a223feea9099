import { expect } from 'vitest'
import { actor, failure } from '../../support/actor.js'
import { namespaces, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

const test = testWith(namespaces)

/** An actor with a small disk of its own at `dir`, which holds `doc.json`. */
async function withDisk(options) {
  const [dir, user] = [scratch(), await actor({ prefix: ['unshare', '--mount'] })]
  await user.run(
    (x, dir, options) => {
      x.mount = (...args) => void x.require('node:child_process').execFileSync('mount', args)
      x.mount('-t', 'tmpfs', '-o', options, 'tmpfs', dir)
      x.fs.writeFileSync(`${dir}/doc.json`, '{}')
    },
    dir,
    options,
  )
  return { dir, user, path: `${dir}/doc.json` }
}

for (const [lacking, options, size] of [
  ['space', 'size=64k', 4096],
  ['inodes', 'nr_inodes=8', 0],
]) {
  test(`with no ${lacking} left, an error names the file, and the file can be removed`, async () => {
    const { dir, user, path } = await withDisk(options)
    const fill = (x, dir, size) => {
      for (let n = 0; ; n++) x.fs.writeFileSync(`${dir}/filler${n}`, Buffer.alloc(size))
    }
    await failure(user.run(fill, dir, size))
    const message = expect.stringContaining(`${path} is on a full disk`)
    for (const change of [
      (x, path) => x.json.write(path, [1]),
      (x, path) => x.file.appendFile(path, '1'),
      (x, path) => x.file.writeFile(path, '1'),
    ]) {
      expect(await failure(user.run(change, path))).toMatchObject({ code: 'ENOSPC', path, message })
    }
    await user.run((x, path) => x.json.jsonFile(path).remove(), path)
    const left = await user.run((x, dir) => x.fs.readdirSync(dir), dir)
    expect(left.filter((name) => !name.startsWith('filler'))).toEqual([])
  })
}

test('for a symlink into a read-only store, the error names the link, the store and the cause', async () => {
  const { dir, user, path } = await withDisk('size=64k')
  const link = `${scratch()}/config.json`
  const change = (x, dir, path, link) => {
    x.fs.symlinkSync(path, link)
    x.mount('-o', 'remount,ro', dir)
    return x.json.write(link, [1])
  }
  expect(await failure(user.run(change, dir, path, link))).toMatchObject({
    code: 'EROFS',
    path: link,
    message: expect.stringContaining(`${link} leads to ${path}, which is on a read-only disk`),
  })
})
