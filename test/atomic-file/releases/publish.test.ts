import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { basename, join, relative } from 'node:path'
import { pinDirectory, publishDirectory } from '@x/atomic-file'
import { expect } from 'vitest'
import { posix, procfs, root, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { asUser, failure, intercept, NOBODY, names, publish, text, versions } from '../support.js'

const test = testWith(posix)
const current = (releases) => text(join(releases, 'current', 'version'))

test('builds at the final path, and switches only afterwards', async () => {
  const releases = join(scratch(), 'a', 'releases')
  await publish(releases, 'one')
  const seen = []
  const { path } = await publishDirectory(releases, async (dir) => {
    seen.push(dir, names(dir), current(releases))
  })
  expect(seen).toEqual([path, [], 'one'])
  expect(basename(path)).toMatch(/^r1-\d{8}T\d{6}Z-[0-9a-f]{16}$/)
  expect(fs.readlinkSync(join(releases, 'current'))).toBe(basename(path))
  expect(names(releases)).toEqual(['current', basename(path)])
})

test('keeps the releases that were current last', async () => {
  const releases = scratch()
  for (const version of 'abcde') await publish(releases, version, { keep: 2 })
  expect(versions(releases)).toEqual(['c', 'd', 'e'])
  await publish(releases, 'f', { keep: 1 })
  expect(versions(releases)).toEqual(['e', 'f'])
  await publish(releases, 'g')
  expect(names(releases)).toHaveLength(2)
})

test('goes on from a release that was made current by hand', async () => {
  const releases = scratch()
  const first = await publish(releases, 'a')
  for (const version of 'bc') await publish(releases, version, { keep: 2 })
  fs.rmSync(join(releases, 'current'))
  fs.symlinkSync(`${first}/`, join(releases, 'current'))
  await publish(releases, 'd', { keep: 1 })
  expect(versions(releases)).toEqual(['a', 'd'])
})

test('a failed build gives back its own error, and changes nothing', async () => {
  const releases = scratch()
  for (const version of 'ab') await publish(releases, version, { keep: 1 })
  const before = names(releases)
  const mine = new Error('mine')
  const build = async (dir) => {
    fs.writeFileSync(join(dir, 'version'), 'half')
    throw mine
  }
  await expect(publishDirectory(releases, build)).rejects.toBe(mine)
  expect([names(releases), current(releases)]).toEqual([before, 'b'])
})

test('a build may make its directory anew, but must leave one', async () => {
  const releases = scratch()
  const { path } = await publishDirectory(releases, (dir) => fs.rmdirSync(dir) ?? fs.mkdirSync(dir))
  await expect(publishDirectory(releases, (dir) => fs.rmdirSync(dir))).rejects.toThrow('must leave one')
  expect(names(releases)).toEqual(['current', basename(path)])
})

test('syncs the whole tree before the switch, and the switch before any removal', async () => {
  const releases = scratch()
  await publish(releases, 'old')
  const events = []
  intercept('fsync', (fd) => void events.push(fs.fstatSync(fd).ino))
  intercept('rename', (_, to) => void events.push(basename(to).replace(/.*\./, '')))
  const { path } = await publishDirectory(releases, (dir) => {
    fs.mkdirSync(join(dir, 'a', 'b'), { recursive: true })
    fs.writeFileSync(join(dir, 'a', 'b', 'file'), '')
    fs.symlinkSync('missing', join(dir, 'link'))
  })
  const [top, ...tree] = ['..', '.', 'a', 'a/b', 'a/b/file'].map((name) => fs.statSync(join(path, name)).ino)
  expect(events.slice(0, 4).sort()).toEqual(tree.sort())
  expect(events.slice(4, 7)).toEqual([top, 'current', top])
  expect(events.at(-1)).toBe('gone')

  events.length = 0
  await publish(releases, 'quick', { fsync: false })
  expect(events).toEqual(['current', 'gone'])
})

test('a failed sync publishes nothing before the switch, and says committed after it', async () => {
  const releases = scratch()
  await publish(releases, 'old')
  let failing = () => true
  const stop = intercept('fsync', () => {
    if (failing()) throw failure('EIO')
  })
  const early = await publish(releases, 'early').catch((error) => error)
  expect([early.code, early.committed, versions(releases)]).toEqual(['EIO', undefined, ['old']])

  failing = () => current(releases) === 'late'
  await expect(publish(releases, 'late')).rejects.toMatchObject({ code: 'EIO', committed: true })
  // A power cut could still bring the old link back.
  expect(versions(releases)).toEqual(['late', 'old'])
  stop()
  await publish(releases, 'last')
  expect(names(releases)).toHaveLength(2)
})

for (const [what, make] of Object.entries({
  'a real directory': (path) => fs.mkdirSync(path),
  'a file': (path) => fs.writeFileSync(path, 'mine'),
  'a symlink to something else': (path) => fs.symlinkSync('v1.2.3', path),
  'a release of a later layout': (path) => fs.symlinkSync(`r2-20300101T000000Z-${'0'.repeat(16)}`, path),
})) {
  test(`refuses ${what} at current, before the build and after it`, async () => {
    const [releases, other] = [scratch(), scratch()]
    make(join(releases, 'current'))
    const refusal = { code: 'ERELEASEFOREIGN', message: expect.stringContaining(what) }
    await expect(publishDirectory(releases, () => expect.unreachable())).rejects.toMatchObject(refusal)
    await expect(pinDirectory(releases)).rejects.toMatchObject(refusal)
    await expect(publishDirectory(other, () => make(join(other, 'current')))).rejects.toMatchObject(refusal)
    expect([names(releases), names(other)]).toEqual([['current'], ['current']])
  })
}

test('removes nothing that is not its own, and follows no symlink', async () => {
  const [releases, outside] = [scratch(), scratch()]
  fs.writeFileSync(join(outside, 'precious'), '')
  const strangers = ['.hidden', '20240101', 'r1-old', `r2-20300101T000000Z-${'0'.repeat(16)}`]
  for (const name of strangers) fs.mkdirSync(join(releases, name))
  const first = await publishDirectory(releases, (dir) => fs.symlinkSync(outside, join(dir, 'data')))
  fs.mkdirSync(`${first.path}.backup`)
  const last = await publish(releases, 'last')
  const expected = [...strangers, 'current', basename(last), `${basename(first.path)}.backup`]
  expect([names(releases), names(outside)]).toEqual([expected.sort(), ['precious']])
})

testWith(procfs)('syncs and removes FIFOs and names that are not UTF-8', async () => {
  const releases = scratch()
  await publishDirectory(releases, (dir) => {
    execFileSync('mkfifo', [join(dir, 'pipe')])
    fs.writeFileSync(Buffer.concat([Buffer.from(`${dir}/`), Buffer.from([0xff])]), '')
  })
  await publish(releases, 'last')
  expect(names(releases)).toHaveLength(2)
})

testWith(root)('removes a release that was made read-only', async () => {
  const releases = scratch()
  fs.chownSync(releases, NOBODY, NOBODY)
  await asUser(NOBODY, async () => {
    await publishDirectory(releases, (dir) => {
      fs.mkdirSync(join(dir, 'sub'))
      fs.writeFileSync(join(dir, 'sub', 'file'), '', { mode: 0o444 })
      for (const path of [join(dir, 'sub'), dir]) fs.chmodSync(path, 0o555)
    })
    await publish(releases, 'last')
  })
  expect(names(releases)).toHaveLength(2)
})

testWith(root)("root's publish does not lock the directory's owner out", async () => {
  const releases = scratch()
  fs.chownSync(releases, NOBODY, NOBODY)
  await publish(releases, 'root')
  await asUser(NOBODY, async () => {
    await (await pinDirectory(releases)).release()
    await publish(releases, 'user')
  })
  expect(versions(releases)).toEqual(['user'])
  await publish(releases, 'root again')
  expect(names(releases)).toHaveLength(2)
})

test('every spelling of the directory is the same one, and it can be moved', async () => {
  const dir = scratch()
  fs.symlinkSync('real', join(dir, 'link'))
  await publish(join(dir, 'link'), 'a')
  await publish(`${relative('.', dir)}/real/`, 'b', { keep: 1 })
  fs.renameSync(join(dir, 'real'), join(dir, 'moved'))
  expect([versions(join(dir, 'moved')), current(join(dir, 'moved'))]).toEqual([['a', 'b'], 'b'])
})

test('concurrent publishes in one process leave one release', async () => {
  const releases = join(scratch(), 'releases')
  await Promise.all([...'abcdefgh'].map((version) => publish(releases, version)))
  expect(names(releases)).toHaveLength(2)
})

test('refuses bad arguments, and creates nothing', async () => {
  const dir = scratch()
  const releases = join(dir, 'releases')
  await expect(publishDirectory(releases, 'dist')).rejects.toThrow('build must be a function')
  await expect(publish(releases, 'a', { keep: -1 })).rejects.toThrow('"keep" must be an integer of 0 or more')
  await expect(publish(releases, 'a', { kept: 1 })).rejects.toThrow('Unknown option "kept"')
  expect(names(dir)).toEqual([])
})
