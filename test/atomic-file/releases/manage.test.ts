import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { basename, join } from 'node:path'
import {
  listReleases,
  pinDirectory,
  pruneReleases,
  publishDirectory,
  rollbackDirectory,
} from '@x/atomic-file'
import { acquire } from '@x/lock'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { actor, until } from '../../support/actor.js'
import { posix, procfs, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { failure, names, publish, text, versions } from '../support.js'

async function publishAll(labels, releases = scratch()) {
  for (const label of labels) await publish(releases, label, { keep: 5, label })
  return releases
}

async function current(releases) {
  const pin = await pinDirectory(releases)
  await pin.release()
  return text(join(pin.path, 'version'))
}

test('lists releases newest first, with their labels and pins, and no build', async () => {
  const releases = await publishAll('a')
  const pin = await pinDirectory(releases, { label: 'server' })
  await publish(releases, 'b')
  let listed = []
  await publish(releases, 'c', { keep: 1, label: 'two\nlines' })
  await publishDirectory(releases, async () => {
    listed = await listReleases(releases)
  })
  expect(listed).toMatchObject([
    { label: 'two\nlines', current: true, kept: false, pins: [] },
    { label: undefined, current: false, kept: true, pins: [] },
    { label: 'a', path: pin.path, name: basename(pin.path), pins: [{ pid: process.pid, label: 'server' }] },
  ])
  expect(Math.abs(listed[0].created - Date.now())).toBeLessThan(600_000)
  await pin.release()
})

test('each rollback goes further back, and never to a release that was rolled back from', async () => {
  const releases = await publishAll('abc')
  const back = async (to?) => [(await rollbackDirectory(releases, { to })).label, await current(releases)]
  expect(await back()).toEqual(['b', 'b'])
  await publishAll('d', releases)
  expect([await back(), await back()]).toEqual([
    ['b', 'b'],
    ['a', 'a'],
  ])
  await expect(back()).rejects.toThrow(/^ENOENT.*no earlier release/)
  await expect(back('z')).rejects.toThrow('"z"')
  expect(await back('c')).toEqual(['c', 'c'])
  expect(await back((await listReleases(releases))[0].name)).toEqual(['d', 'd'])
  expect(versions(releases)).toEqual([...'abcd'])
})

test('prunes all but the current, the kept and the pinned, and leaves no trace of them', async () => {
  const releases = await publishAll('a')
  const pin = await pinDirectory(releases)
  await publishAll('bcd', releases)
  const [d, , b] = await listReleases(releases)
  expect(await pruneReleases(releases, { keep: 1 })).toEqual({ removed: [b.name] })
  await pin.release()
  await pruneReleases(releases)
  expect(names(releases)).toEqual([`.${d.name}.label`, 'current', d.name])
})

test('a directory that is missing has no releases, and stays missing', async () => {
  const dir = scratch()
  const releases = join(dir, 'releases')
  expect([await listReleases(releases), await pruneReleases(releases)]).toEqual([[], { removed: [] }])
  await expect(rollbackDirectory(releases)).rejects.toMatchObject({ code: 'ENOENT' })
  expect(names(dir)).toEqual([])
})

test('an abort reaches the build, and publishes nothing', async () => {
  const [releases, controller] = [await publishAll('a'), new AbortController()]
  let seen = ''
  const build = (_, { signal }) => {
    controller.abort('enough')
    seen = signal.reason
  }
  await expect(publishDirectory(releases, build, { signal: controller.signal })).rejects.toBe('enough')
  expect([seen, versions(releases)]).toEqual(['enough', ['a']])
})

testWith(posix)('a rollback that is killed at any step leaves both releases to choose from', async () => {
  const die = (x, releases, step) => {
    x.intercept(({ name }, proceed) => {
      const isStep = ['symlink', 'rename', 'fsync'].includes(name)
      if (isStep && step-- === 0) process.kill(process.pid, 'SIGKILL')
      return proceed()
    })
    return x.file.rollbackDirectory(releases)
  }
  for (const [step, expected] of [...'bba'].entries()) {
    const releases = await publishAll('ab')
    await expect((await actor()).run(die, releases, step)).rejects.toThrow()
    await pruneReleases(releases, { keep: 5 })
    expect([await current(releases), versions(releases)]).toEqual([expected, ['a', 'b']])
    expect(names(releases).filter((name) => name.endsWith('.next'))).toEqual([])
  }
})

testWith(procfs)('a release of many files is not published if the flush of one fails', async () => {
  const [releases, { fsync }] = [scratch(), fs]
  let count = 0
  const failing = vi
    .spyOn(fs, 'fsync')
    .mockImplementation((fd, done) => (++count === 120 ? done(failure('EIO')) : fsync(fd, done)))
  onTestFinished(() => failing.mockRestore())
  const publishing = publishDirectory(releases, (dir) => {
    for (let n = 0; n < 150; n++) fs.writeFileSync(join(dir, `${n}`), '')
  })
  await expect(publishing).rejects.toMatchObject({ code: 'EIO' })
  expect(names(releases)).toEqual([])
})

test('where a link cannot be switched, a file names the current release', async () => {
  const releases = scratch()
  const publishTwo = async (x, releases) => {
    x.usePlatform(process.platform, { switchesLinks: false, syncsDirectories: false })
    for (const version of 'ab') {
      const build = (dir) => x.fs.writeFileSync(`${dir}/version`, version, { mode: 0o444 })
      await x.file.publishDirectory(releases, build, { keep: 1 })
    }
    return x.file.rollbackDirectory(releases)
  }
  const { name, path } = await (await actor()).run(publishTwo, releases)
  expect([text(join(releases, 'current')), await current(releases)]).toEqual([`x-release 1 ${name}\n`, 'a'])
  expect(fs.statSync(join(path, 'version')).mode & 0o222).toBe(0)
})

describe('x-release', () => {
  const bin = join(import.meta.dirname, '../../../packages/atomic-file/bin/x-release.js')
  const run = (cwd, ...args) => spawnSync(process.execPath, [bin, ...args], { cwd, encoding: 'utf8' })
  const node = (code) => ['--', process.execPath, '-e', `const dir = process.env.X_RELEASE_DIR; ${code}`]

  test('publishes, runs, lists, rolls back and prunes', () => {
    const dir = scratch()
    fs.mkdirSync(join(dir, 'dist'))
    fs.writeFileSync(join(dir, 'dist/version'), 'copied')
    const show = () =>
      run(dir, 'run', 'r', ...node("console.log(fs.readFileSync(dir + '/version', 'utf8'))")).stdout
    const first = run(dir, 'publish', 'r', '--from', 'dist', '--label', 'one').stdout
    run(dir, 'publish', 'r', '--keep', '1', ...node("fs.writeFileSync(dir + '/version', 'built')"))
    expect(run(dir, 'publish', 'r', ...node('process.exit(3)')).status).toBe(3)
    expect(show()).toBe('built\n')
    expect(run(dir, 'list', 'r').stdout).toMatch(/^r1-\S+ {2}current\nr1-\S+ {2}kept +"one"\n$/)
    expect([run(dir, 'rollback', 'r', '--to', 'one').stdout, show()]).toEqual([first, 'copied\n'])
    run(dir, 'prune', 'r')
    expect(JSON.parse(run(dir, 'list', 'r', '--json').stdout)).toMatchObject([
      { label: 'one', current: true },
    ])
  })

  testWith(procfs)('leaves out of a release what a lock keeps in its source', async () => {
    const [dir, source] = [scratch(), scratch()]
    fs.writeFileSync(join(source, 'yarn.lock'), '# data')
    await using _ = await acquire(join(source, 'db'))
    await until(() => fs.existsSync(join(source, 'db.lock.d')) && names(join(source, 'db.lock.d')).length > 0)
    expect(run(dir, 'publish', 'r', '--from', source).stderr).toBe('')
    expect(names(join(dir, 'r/current'))).toEqual(['yarn.lock'])
  })

  test.each([
    [64, /needs --from, or a command/, ['publish', 'r']],
    [64, /--keep must be a whole number/, ['prune', 'r', '--keep', 'x']],
    [66, /no earlier release/, ['rollback', 'r']],
    [127, /Cannot run no-such-program/, ['publish', 'r', '--', 'no-such-program']],
  ])('exits %i with %s', (status, stderr, args) => {
    expect(run(scratch(), ...args)).toMatchObject({ status, stderr: expect.stringMatching(stderr) })
  })
})
