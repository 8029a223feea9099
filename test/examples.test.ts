// The releases and agent-terminal examples are run beside their packages' other tests.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { posix, procfs, testWith } from './support/needs.js'
import { scratch } from './support/scratch.js'

const example = (path, args = [], env = {}) =>
  spawnSync(process.execPath, [`examples/${path}`, ...args], {
    encoding: 'utf8',
    env: { ...process.env, ...env },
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
    stdout: expect.stringContaining('10 checks held'),
  })
})

test('regression-test passes', () => {
  expect(example('regression-test/env-race.js')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('pass 1'),
  })
})
