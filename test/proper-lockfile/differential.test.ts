// The same calls go to proper-lockfile and to this package, each in a directory of its own.
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { scratch } from '../support/scratch.js'

const require = createRequire(import.meta.url)
const libraries = [require('proper-lockfile'), require('@x/proper-lockfile')]
const OLD = new Date(Date.now() - 60_000)

/** What a caller can tell of an error. The system's own messages name the call, which may differ. */
const OWN_CODES = ['ELOCKED', 'ERELEASED', 'ENOTACQUIRED', 'ESYNC', 'ECOMPROMISED', undefined]
const shown = (error, dir) => ({
  code: error.code,
  file: error.file?.replace(dir, ''),
  message: OWN_CODES.includes(error.code) ? error.message.replaceAll(dir, '') : undefined,
})

async function expectSame(work) {
  const results = []
  for (const library of libraries) {
    const dir = scratch()
    fs.writeFileSync(join(dir, 'file'), '')
    fs.mkdirSync(join(dir, 'folder'))
    // On Windows a symlink needs a privilege.
    if (process.platform !== 'win32') fs.symlinkSync('file', join(dir, 'link'))
    results.push(await work(library, dir).catch((error) => shown(error, dir)))
  }
  expect(results[1]).toEqual(results[0])
  return results[0]
}

test('the module has the same shape, required or imported', async () => {
  const [theirs, ours] = libraries
  expect(ours).toBe(ours.lock)
  expect(Object.keys(ours).sort()).toEqual(Object.keys(theirs).sort())
  const imported = await import('@x/proper-lockfile')
  expect([imported.default, imported.checkSync]).toEqual([ours, ours.checkSync])
})

const step = fc.record({
  action: fc.constantFrom('lock', 'lock', 'lock', 'unlock', 'check', 'release', 'fresh', 'stale'),
  sync: fc.boolean(),
  name: fc.constantFrom('file', 'file', 'link', 'folder', 'folder/../file', 'missing', 'missing/deeper'),
  options: fc.record(
    {
      realpath: fc.constantFrom(true, false, undefined),
      stale: fc.constantFrom(20_000, 120_000, 20_000.5, 1e9, '20000'),
      update: fc.constantFrom(null, 9000, 1e9),
      retries: fc.constantFrom(0, null, { retries: 0 }, { retries: 1, minTimeout: 0 }),
      fs: fc.constantFrom(fs, { ...fs }),
      unknown: fc.constant(1),
    },
    { requiredKeys: [] },
  ),
})

test('any sequence of calls has the same results, and leaves the same locks', async () => {
  const run = (steps) => async (library, dir) => {
    const releases = []
    const seen = []
    for (const { action, sync, name, options } of steps) {
      const file = `${dir}/${name}`
      try {
        if (action === 'fresh' || action === 'stale') {
          fs.mkdirSync(`${file}.lock`)
          if (action === 'stale') fs.utimesSync(`${file}.lock`, OLD, OLD)
        } else if (action === 'release') seen.push(await releases.at(sync ? 0 : -1)?.())
        else {
          const result = await library[sync ? `${action}Sync` : action](file, options)
          if (action === 'lock') releases.push(result)
          seen.push(action === 'lock' ? typeof result : result)
        }
      } catch (error) {
        seen.push(shown(error, dir))
      }
      seen.push(fs.readdirSync(dir).filter((entry) => entry.endsWith('.lock')))
    }
    for (const release of releases) await (async () => release())().catch(() => {})
    return [seen, fs.readdirSync(dir)]
  }
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12, size: 'max' }), async (steps) => {
    await expectSame(run(steps))
  })
  await fc.assert(property, { seed: 17, numRuns: 75 * Number(process.env.SEEDS ?? 1) })
})

test.each([
  ['a fresh file', (path) => fs.writeFileSync(path, 'data')],
  ['an old file', (path) => fs.writeFileSync(path, 'data') ?? fs.utimesSync(path, OLD, OLD)],
  [
    'an old directory with a file',
    (path) => fs.mkdirSync(`${path}/x`, { recursive: true }) && fs.utimesSync(path, OLD, OLD),
  ],
])('%s at the lock path is refused alike, and left', async (_, plant) => {
  const [error, listing] = await expectSame(async (library, dir) => {
    plant(join(dir, 'file.lock'))
    return [await library.lock(join(dir, 'file')).catch(({ code }) => code), fs.readdirSync(dir)]
  })
  expect([typeof error, listing]).toEqual(['string', expect.arrayContaining(['file.lock'])])
})

test('lockfilePath is where the lock goes, and a file may come and go inside it', async () => {
  const seen = await expectSame(async (library, dir) => {
    const [folder, lockfilePath] = [join(dir, 'folder'), join(dir, 'folder', 'dir.lock')]
    const release = await library(folder, { lockfilePath })
    const held = [await library.check(folder, { lockfilePath }), await library.check(folder)]
    fs.writeFileSync(join(lockfilePath, 'pid'), '')
    fs.rmSync(join(lockfilePath, 'pid'))
    await release()
    return [held, fs.readdirSync(folder)]
  })
  expect(seen).toEqual([[true, false], []])
})

test.each(
  [
    3,
    {},
    [5, 1, 3],
    { retries: 4, factor: 3, minTimeout: 10, maxTimeout: 100 },
    { retries: 2.5, minTimeout: 7, factor: 1.5 },
    { retries: undefined },
    { forever: true, retries: 3, minTimeout: 10 },
    { forever: true, retries: 0 },
    { retries: 3, randomize: true },
    { retries: 9, maxRetryTime: 5000 },
  ].map((retries) => [retries]),
)('retries: %j waits as long', async (retries) => {
  vi.spyOn(Math, 'random').mockReturnValue(0.25)
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks())
  const [times] = await expectSame(async (library, dir) => {
    vi.useFakeTimers({ now: 0, toFake: ['setTimeout', 'clearTimeout', 'Date'] })
    const times = []
    const mkdir = (path, done) => (times.push(Date.now()) < 15 ? done(new Error('no')) : fs.mkdir(path, done))
    let outcome
    library.lock(join(dir, 'file'), { retries, fs: { ...fs, mkdir } }).then(
      async (release) => (outcome = (await release()) ?? 'held'),
      ({ message }) => (outcome = message),
    )
    while (!outcome) {
      await new Promise(setImmediate)
      if (times.length < 15) vi.runOnlyPendingTimers()
    }
    return [times, outcome]
  })
  expect(times[0]).toBe(0)
})

test('a file system in memory is used alone', async () => {
  const calls = await expectSame(async (library, dir) => {
    const entries = new Map()
    const fail = (code) => Object.assign(new Error(code), { code })
    const memory = {
      constants: {},
      mkdir: (path, done) => done(entries.has(path) ? fail('EEXIST') : void entries.set(path, new Date())),
      stat: (path, done) => done(entries.has(path) ? null : fail('ENOENT'), { mtime: entries.get(path) }),
      utimes: (path, _, mtime, done) => done(void entries.set(path, mtime)),
      rmdir: (path, done) => done(void entries.delete(path)),
    }
    const lock = () => library.lock(join(dir, 'file'), { fs: memory, realpath: false })
    const before = fs.readdirSync(dir)
    const release = await lock()
    expect(fs.readdirSync(dir)).toEqual(before)
    const meanwhile = [entries.size, await lock().catch(({ code }) => code)]
    await release()
    return [...meanwhile, entries.size]
  })
  expect(calls).toEqual([1, 'ELOCKED', 0])
})

test('a lock that is removed or touched is compromised alike', async () => {
  const lose = async (library, spoil) => {
    const file = join(scratch(), 'file')
    let release
    const error = await new Promise((onCompromised) => {
      release = library.lockSync(file, { realpath: false, update: 1000, onCompromised })
      spoil(`${file}.lock`)
    })
    expect(release).toThrow('Lock is already released')
    library.lockSync(file, { realpath: false })()
    return [error.code, error.message.replace(/:.*/, '')]
  }
  const both = (spoil) => Promise.all(libraries.map((library) => lose(library, spoil)))
  const [removed, touched] = await Promise.all([
    both(fs.rmdirSync),
    both((path) => fs.utimesSync(path, OLD, OLD)),
  ])
  expect(removed).toEqual(Array(2).fill(['ECOMPROMISED', 'ENOENT']))
  expect(touched).toEqual(Array(2).fill(['ECOMPROMISED', 'Unable to update lock within the stale threshold']))
})

test('the callback layer is where it was', async () => {
  for (const name of ['proper-lockfile', '@x/proper-lockfile']) {
    const { lock, getLocks } = require(`${name}/lib/lockfile`)
    const file = join(scratch(), 'file')
    const release = await new Promise((resolve) =>
      lock(file, { realpath: false }, (_, done) => resolve(done)),
    )
    expect(Object.keys(getLocks())).toEqual([file])
    await new Promise(release)
    expect(Object.keys(getLocks())).toEqual([])
  }
})
