import fs from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { publishDirectory } from '@x/atomic-file'
import { expect } from 'vitest'
import { start } from '../../fixtures/file/child.js'
import { namespaces, posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

const test = testWith(posix)
const names = (dir) => fs.readdirSync(dir).sort()
const only = (...paths) => ['current', ...paths.map((path) => basename(path))].sort()
const currentOf = (releases) => fs.realpathSync(join(releases, 'current'))

/** Starts a build, and gives it once it is half done. */
async function halfBuilt(releases, version, { how = 'ours', times = 1, under = [] } = {}) {
  const publisher = start('publisher.js', [releases, version, how, times], under)
  const path = await publisher.line()
  const finish = () => {
    publisher.send()
    return publisher.json()
  }
  return { ...publisher, path, finish }
}

async function publish(releases, version, options?) {
  const build = await halfBuilt(releases, version, options)
  expect(await build.finish()).toEqual({ code: 'ok' })
  return build.path
}

async function running(releases, how, under?) {
  const runtime = start('runtime.js', [releases, how], under)
  const report = () => {
    runtime.send()
    return runtime.json()
  }
  return { ...runtime, report, first: await report() }
}

test('a pinned runtime sees one version through 20 concurrent publishes, and its death frees that', async () => {
  const releases = scratch()
  const pinned = await publish(releases, 'first')
  const runtime = await running(releases, 'pinned')

  const builds = await Promise.all(Array.from({ length: 20 }, (_, index) => halfBuilt(releases, index)))
  expect(currentOf(releases)).toBe(pinned)
  expect(await Promise.all(builds.map((build) => build.finish()))).toEqual(Array(20).fill({ code: 'ok' }))
  const { seen, workers } = await runtime.report()
  expect(seen).toEqual(['first'])
  expect(workers).toBeGreaterThan(runtime.first.workers)
  expect(builds.map((build) => build.path)).toContain(currentOf(releases))

  await runtime.kill()
  expect(fs.existsSync(pinned)).toBe(true)
  const last = await publish(releases, 'last')
  expect(names(releases)).toEqual(only(last))
})

test('control: a runtime without a pin loses its files', async () => {
  const releases = scratch()
  await publish(releases, 'first')
  const runtime = await running(releases, 'unpinned')
  await publish(releases, 'second')
  expect((await runtime.report()).seen).toContain('MODULE_NOT_FOUND')
})

test('control: deleting and recopying gives missing files, and then another version', async () => {
  const releases = scratch()
  await publish(releases, 'first', { how: 'naive' })
  const runtime = await running(releases, 'unpinned')
  const build = await halfBuilt(releases, 'second', { how: 'naive' })
  await runtime.report()
  await build.finish()
  expect((await runtime.report()).seen).toEqual(
    expect.arrayContaining(['first', 'MODULE_NOT_FOUND', 'second']),
  )
})

test('pins that race with publishes always get a whole release', async () => {
  const releases = scratch()
  await publish(releases, 'first')
  const pinners = ['async', 'sync'].map((form) => start('pinner.js', [releases, form]))
  for (const pinner of pinners) await pinner.line()
  await Promise.all(['a', 'b'].map((version) => publish(releases, version, { times: 40 })))
  for (const pinner of pinners) {
    pinner.endInput()
    const report = await pinner.json()
    expect(report.listings).toEqual(['a.cjs,b.cjs,c.cjs,d.cjs'])
    expect(report.releases).toBeGreaterThan(1)
  }
  const last = await publish(releases, 'last')
  expect(names(releases)).toEqual(only(last))
})

test('control: in that race, resolving current without a pin does not', async () => {
  const releases = scratch()
  await publish(releases, 'first')
  const pinner = start('pinner.js', [releases, 'naive'])
  await pinner.line()
  const endless = await halfBuilt(releases, 'next', { times: Infinity })
  endless.send()
  expect((await pinner.json()).listings).toHaveLength(2)
})

test('a killed build changes nothing, is never kept, and is cleared by the next', async () => {
  const releases = scratch()
  const first = await publish(releases, 'first')
  const killed = await halfBuilt(releases, 'killed')
  await killed.kill()
  expect([currentOf(releases), fs.existsSync(killed.path)]).toEqual([first, true])

  const build = () => expect(fs.existsSync(killed.path)).toBe(false)
  const { path } = await publishDirectory(releases, build, { keep: 5 })
  expect(names(releases)).toEqual([`.${basename(first)}.kept-1`, ...only(first, path)])
})

test('a build that blocks is left alone, and the last to finish is current', async () => {
  const releases = scratch()
  const slow = await halfBuilt(releases, 'slow')
  await publish(releases, 'quick')
  expect(await slow.finish()).toEqual({ code: 'ok' })
  expect([names(releases), names(join(slow.path, 'parts')).length]).toEqual([only(slow.path), 4])
})

testWith(namespaces)(
  'a build in another container is leased, and publishes nothing once that runs out',
  async () => {
    const releases = scratch()
    const under = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc']
    const slow = await halfBuilt(releases, 'slow', { under })
    const pins = join(dirname(slow.path), `.${basename(slow.path)}.lock.d`)
    const entries = (kind) => names(pins).flatMap((name) => (name.startsWith(kind) ? join(pins, name) : []))
    const heardAt = (time) => fs.utimesSync(entries('reader')[0], time, time)

    // The build is blocked, so its heartbeat is ours to set. A slow start may have given it a socket.
    for (const socket of entries('socket')) fs.rmSync(socket)
    const build = () => expect(fs.existsSync(slow.path)).toBe(true)
    heardAt(new Date(Date.now() + 5000))
    await publishDirectory(releases, build)
    heardAt(new Date(Date.now() - 60_000))
    const { path } = await publishDirectory(releases, () => {})
    expect(fs.existsSync(slow.path)).toBe(false)

    // It makes its directory again, as many build tools would.
    fs.mkdirSync(join(slow.path, 'parts'), { recursive: true })
    expect(await slow.finish()).toMatchObject({ code: 'ELOCKLOST' })
    expect(names(releases)).toEqual(only(path))
  },
)

test('the example runs as its README says', async () => {
  const releases = join(scratch(), 'releases')
  const example = (program, ...args) => start(`../../../examples/releases/${program}`, [releases, ...args])
  const first = await example('publish.js', '1.0.0').line()
  const app = example('run.js')
  expect(await app.line()).toBe('running 1.0.0')

  const second = await example('publish.js', '2.0.0').line()
  expect(names(releases).filter((name) => !name.startsWith('.'))).toEqual(only(first, second))
  app.send('job')
  expect(await app.line()).toBe('job done by 1.0.0')

  await app.kill()
  const third = await example('publish.js', '3.0.0').line()
  expect(names(releases)).toEqual(only(third))
  const next = example('run.js')
  expect(await next.line()).toBe('running 3.0.0')
  next.endInput()
  expect([await next.ended, names(releases)]).toEqual([[0, null], only(third)])
})
