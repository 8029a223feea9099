import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { acquire, acquireSync, inspect, tryAcquire, withLock } from '@x/lock'
import { describe, expect, onTestFinished, test } from 'vitest'
import { actor, actors, until } from '../../support/actor.js'
import { hold, newTarget } from '../../support/locking.js'
import { posix, procfs, program, root, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

const bin = resolve('packages/lock/bin/x-lock.js')
const self = [process.execPath, bin]
const xLock = (args, options) => spawnSync(process.execPath, [bin, ...args], { encoding: 'utf8', ...options })
const node = (script, ...args) => [process.execPath, '-e', script, '--', ...args]
const listing = (dir) => readdirSync(dir, { recursive: true }).sort()

testWith(program('git'), program('npm'))('git and npm see neither a shared hold nor a token', async () => {
  const cwd = scratch()
  const run = (...[command, ...args]) => spawnSync(command, args, { cwd, encoding: 'utf8' }).stdout
  const git = (...args) => run('git', '-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args)
  writeFileSync(join(cwd, 'package.json'), '{"name":"a","version":"1.0.0"}')
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'a']]) git(...args)
  const dist = join(cwd, 'dist')
  await withLock(dist, () => {}, { token: true })
  using lock = acquireSync(dist, { permits: 2 })
  writeFileSync(join(cwd, 'new'), '')
  expect(git('status', '--porcelain')).toBe('?? new\n')
  git('stash', '-u')
  git('clean', '-fd')
  lock.assertHeld()
  const [{ files }] = JSON.parse(run('npm', 'pack', '--dry-run', '--json', '--offline'))
  expect(files.map(({ path }) => path)).toEqual(['package.json'])
})

describe('run', () => {
  const nested = (target, outer, inner, command) => [
    'run',
    target,
    ...outer,
    '--',
    ...self,
    'run',
    target,
    '--timeout',
    '0',
    ...inner,
    '--',
    ...command,
  ]

  test('--reentrant is joined by a command and by the library, at any depth, and leaves nothing', () => {
    const [target, TMPDIR] = [newTarget(), scratch()]
    const library = node(
      `console.log(require('@x/lock').withLockSync(process.argv[1], (lock) => String(lock.token) === process.env.X_LOCK_TOKEN, { timeout: 0 }))`,
      target,
    )
    const result = xLock(nested(target, ['--reentrant', '--token'], [], library), {
      env: { ...process.env, TMPDIR },
    })
    expect(result).toMatchObject({ status: 0, stdout: 'true\n' })
    expect([readdirSync(dirname(target)), readdirSync(TMPDIR)]).toEqual([['data.lock.token'], []])
  })

  test('refuses a nested run without it, and an exclusive one inside a shared one with it', () => {
    const refused = (outer) => xLock(nested(newTarget(), outer, [], node('')))
    expect(refused([])).toMatchObject({ status: 75, stderr: expect.stringMatching(/ancestor.*--reentrant/) })
    expect(refused(['--shared', '--reentrant'])).toMatchObject({
      status: 75,
      stderr: expect.stringMatching(/never joins/),
    })
  })

  test('--reentrant makes those who join take turns, outlasts them, and is then no longer joined', async () => {
    const target = newTarget()
    const wrapper = spawn(process.execPath, [
      bin,
      'run',
      target,
      '--reentrant',
      '--',
      ...node('console.log(process.env.X_LOCK_HOLDS); process.stdin.resume()'),
    ])
    onTestFinished(() => void wrapper.stdin.end())
    const exited = once(wrapper, 'exit')
    const X_LOCK_HOLDS = String((await once(wrapper.stdout, 'data'))[0])
    const [first, second] = await actors(2, { env: { X_LOCK_HOLDS } })
    const tryIt = (x, target) => x.lock.tryAcquire(target).then((lock) => lock !== null)
    await first.run(hold, target, { timeout: 0 })
    expect(await second.run(tryIt, target)).toBe(false)

    wrapper.stdin.end()
    const turn = { lockPath: join(JSON.parse(X_LOCK_HOLDS).holds[0].directory, '0.lock') }
    await until(async () => (await inspect('turn', turn)).waiters.length > 0)
    expect(await tryAcquire(target)).toBeNull()
    const late = second.run(hold, target)
    await second.heard('waiting')
    await first.run((x) => x.held.release())
    await Promise.all([exited, late])
    expect((await inspect(target)).holders).toMatchObject([{ pid: second.pid }])
  })

  test("takes several targets, and the user's own backend", async () => {
    const cwd = scratch()
    writeFileSync(
      join(cwd, 'mine.mjs'),
      `export default () => ({ name: 'mine', supports: {}, attempt: ({ key }) => ({ release: () => console.log(key) }) })`,
    )
    expect(xLock(['run', 'y', 'x', '--backend', './mine.mjs', '--', ...node('')], { cwd }).stdout).toBe(
      'y\nx\n',
    )
    writeFileSync(join(cwd, 'none.mjs'), 'export const a = 1')
    for (const name of ['./none.mjs', './absent.mjs'])
      expect(xLock(['status', 'x', '--backend', name], { cwd }).status).toBe(64)
  })
})

describe('status', () => {
  test('lists the waiters', async () => {
    const [target, waiter] = [newTarget(), await actor()]
    await using _ = await acquire(target)
    waiter.run(hold, target, { label: 'next' })
    await waiter.heard('waiting')
    expect(xLock(['status', target]).stdout).toMatch(new RegExp(`awaited by\n  pid ${waiter.pid} .*"next"`))
  })

  const unprivileged = root.present ? ['setpriv', '--bounding-set=-dac_override'] : ['env']
  testWith(posix, program(unprivileged[0], 'util-linux'))(
    'does not call a lock free that the caller cannot take',
    () => {
      const dir = scratch()
      chmodSync(dir, 0o555)
      const { stdout } = spawnSync(
        unprivileged[0],
        [...unprivileged.slice(1), ...self, 'status', join(dir, 'a/b')],
        { encoding: 'utf8' },
      )
      chmodSync(dir, 0o755)
      expect(stdout).toContain(`cannot be locked by you: ${dir} cannot be written (EACCES)`)
    },
  )
})

describe('break --force', () => {
  const longAgo = new Date(Date.now() - 2 * 86_400_000)

  test.each([
    ['an empty file', (path) => writeFileSync(path, '')],
    ["a kernel backend's file", (path) => writeFileSync(path, '{"x-lock":1,"backend":"flock","state":0}\n')],
  ])('is named by the error for %s, and clears it', async (_, make) => {
    const target = newTarget()
    make(`${target}.lock`)
    await expect(acquire(target)).rejects.toThrow('x-lock break --force')
    expect(xLock(['break', target, '--force'])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Cleared'),
    })
    expect(readdirSync(dirname(target))).toEqual([])
  })

  test.each([
    ["proper-lockfile's fresh directory", (path) => mkdirSync(path), 75],
    ['data', (path) => writeFileSync(path, 'GEM\n'), 69],
    [
      'a directory with files',
      (path) => [mkdirSync(join(path, 'x'), { recursive: true }), utimesSync(path, longAgo, longAgo)],
      69,
    ],
    ['a living holder', (lockPath) => onTestFinished(acquireSync('a', { lockPath }).release), 75],
  ])('leaves %s', (_, make, status) => {
    const target = newTarget()
    make(`${target}.lock`)
    expect(xLock(['break', target, '--force']).status).toBe(status)
    expect(existsSync(`${target}.lock`)).toBe(true)
  })

  testWith(procfs, program('flock', 'util-linux'))('leaves an empty file that flock(1) holds', async () => {
    const target = newTarget()
    const holder = spawn('flock', [`${target}.lock`, 'sh', '-c', 'echo; exec cat'])
    onTestFinished(() => void holder.stdin.end())
    await once(holder.stdout, 'data')
    expect(xLock(['break', target, '--force'])).toMatchObject({
      status: 75,
      stderr: expect.stringContaining(`pid ${holder.pid}`),
    })
  })
})

testWith(procfs)("clean removes what the dead left, and nothing of the living's or the user's", async () => {
  const [dir, outside] = [scratch(), scratch()]
  const [dead, living] = await actors(2)
  const occupy = async (x, dir) => {
    x.fs.mkdirSync(dir, { recursive: true })
    x.fs.writeFileSync(`${dir}/secrets`, 'old')
    await x.lock.acquire(`${dir}/dist`, { permits: 2 })
    await x.lock.acquire('other', { lockPath: `${dir}/build.lock` })
    await new Promise((entered) => x.file.transformFile(`${dir}/secrets`, () => new Promise(entered)))
  }
  await Promise.all([
    dead.run(occupy, join(dir, 'a/deep')),
    dead.run(occupy, outside),
    living.run(occupy, join(dir, 'b')),
  ])
  await dead.kill()
  writeFileSync(join(dir, 'a/yarn.lock'), '# yarn\n')
  writeFileSync(join(dir, 'a/empty.lock'), '')
  mkdirSync(join(dir, 'a/conf.d'))
  symlinkSync(outside, join(dir, 'link'))
  const kept = () =>
    [...listing(join(dir, 'b')), ...listing(outside)].filter((name) => !/socket\.|\.lock\.d$/.test(name))
  const before = kept()
  expect(listing(join(dir, 'a/deep'))).toContain('.secrets.stage')

  expect(xLock(['clean', dir])).toMatchObject({
    status: 0,
    stderr: '',
    stdout: expect.stringContaining('secrets.lock'),
  })
  expect(listing(join(dir, 'a'))).toEqual(['conf.d', 'deep', 'deep/secrets', 'empty.lock', 'yarn.lock'])
  expect(kept()).toEqual(before)
  expect(readFileSync(join(dir, 'a/deep/secrets'), 'utf8')).toBe('old')
})
