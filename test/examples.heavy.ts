// The releases and agent-terminal examples are run beside their packages' other tests.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync, readFileSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { actors, running } from './support/actor.js'
import { posix, procfs, testWith } from './support/needs.js'
import { scratch } from './support/scratch.js'

const example = (path, args = [], env = {}) =>
  spawnSync(process.execPath, [`examples/${path}`, ...args], {
    encoding: 'utf8',
    env: { ...process.env, ...env },
  })

const started = (path, ...args) => running(process.execPath, `examples/${path}`, ...args)

test('single-instance runs once, and again after a crash', async () => {
  const target = join(scratch(), 'app')
  const first = started('single-instance/app.js', target)
  expect(await first.line()).toBe('running')
  const again = () => example('single-instance/app.js', [target])
  expect(again()).toMatchObject({ status: 1, stdout: `already running as pid ${first.pid}\n` })
  await first.kill()
  expect([again().stdout, again().stdout]).toEqual(['running, after a crash\n', 'running\n'])
})

test('leader fails over in order, with a greater token each time', async () => {
  const target = join(scratch(), 'leader')
  const tokenIn = (line) => BigInt(/^leading with token (\d+)$/.exec(line)[1])
  const members = [started('leader/member.js', target)]
  const tokens = [tokenIn(await members[0].line())]
  while (members.length < 3) {
    members.push(started('leader/member.js', target))
    expect(await members.at(-1).line()).toBe('standing by')
  }
  for (const next of [1, 2]) {
    await members[next - 1].kill()
    tokens.push(tokenIn(await members[next].line()))
    expect(tokens[next]).toBeGreaterThan(tokens[next - 1])
  }
})

test('cache-fill fills once in every order', () => {
  expect(example('cache-fill/run.js')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^filled once in each of \d+ orders\n$/),
  })
})

test('env-cli sets, unsets, and refuses what its schema does', () => {
  const env = { ENV_FILE: join(scratch(), 'env.json') }
  const cli = (...args) => example('env-cli/env.js', args, env)
  expect(
    [cli('set', 'A', '1'), cli('set', 'B', '2'), cli('unset', 'A'), cli('set', 'not a name', '3')].map(
      ({ status }) => status,
    ),
  ).toEqual([0, 0, 0, 1])
  expect(cli('list').stdout).toBe('B=2\n')
})

test('the lowdb adapter keeps a deleted token deleted; control: the adapter of lowdb itself', () => {
  expect(example('lowdb/run.js').stdout).toBe('JSONFile: token,theme\nSharedJSONFile: theme\n')
})

test("programs that use the lowdb adapter keep each other's keys; control: the adapter of lowdb itself", async () => {
  const programs = await actors(2)
  const race = async (isShared) => {
    const path = join(scratch(), 'db.json')
    const saves = programs.map((program, key) => program.play('lowdb', path, key, isShared))
    for (const program of programs) await program.heard('loaded')
    for (const [key, program] of programs.entries()) {
      program.tell('save')
      await saves[key]
    }
    return JSON.parse(readFileSync(path, 'utf8'))
  }
  expect([await race(true), await race(false)]).toEqual([{ 0: 3, 1: 3 }, { 1: 3 }])
})

testWith(posix)('build-guard refuses a build until the server ends', async () => {
  const cwd = scratch()
  cpSync('examples/build-guard', cwd, { recursive: true })
  const options = {
    cwd,
    env: { ...process.env, PATH: resolve('node_modules/.bin') + delimiter + process.env.PATH },
  }
  const build = () => spawnSync('npm', ['run', '--silent', 'build'], { ...options, encoding: 'utf8' })
  const server = spawn('npm', ['start', '--silent'], options)
  onTestFinished(() => void server.stdin.end())
  await once(server.stdout, 'data')
  expect(build()).toMatchObject({ status: 75, stderr: expect.stringContaining('"server"') })
  expect(existsSync(join(cwd, 'dist'))).toBe(false)
  server.stdin.end()
  await once(server, 'exit')
  expect(build()).toMatchObject({ status: 0, stdout: 'built\n' })
})

test('token-refresh refreshes once', () => {
  expect(example('token-refresh/run.js')).toMatchObject({
    status: 0,
    stdout: '10 processes got access-1 after 1 refresh\n',
  })
})

testWith(procfs)('own-backend conforms', () => {
  expect(example('own-backend/check.js')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/11 checks held.*Not checked: reports a lost lock/s),
  })
})

test('regression-test passes', () => {
  expect(example('regression-test/env-race.js')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('pass 1'),
  })
})
