// Each tarball is all that its user needs.
import { existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { afterEach, expect, onTestFinished, test } from 'vitest'
import { installable, testWith } from '../support/needs.js'
import { postgresBin, startPostgres } from '../support/postgres.js'
import { redisBin, startRedis } from '../support/redis.js'
import { expectCommands } from './commands.js'
import { MANAGERS, newProject } from './managers.js'
import {
  DROP_INS,
  entriesOf,
  installed,
  LIBRARIES,
  newDirectory,
  requestsToEmptyRegistry,
  run,
  runClean,
  tarball,
  typeErrors,
} from './support.js'

afterEach(() => expect(requestsToEmptyRegistry()).toBe(''))

const projects = {}

/** A project that has only this package. */
function projectWith(name) {
  if (!projects[name]) {
    const project = newProject()
    runClean(project, ['npm', 'install', tarball(name)])
    projects[name] = project
  }
  return projects[name]
}

test.each([...LIBRARIES, ...DROP_INS])('@x/%s installs alone with no warning, and works', (name) => {
  const project = projectWith(name)
  expect(readdirSync(join(project, 'node_modules/@x'))).toEqual([name])
  const entries = entriesOf(name).map((entry) => `'@x/${entry}'`)
  const files = {
    'all.mjs': (entry) => `import ${entry}`,
    'all.cjs': (entry) => `require(${entry})`,
    'typed.mts': (entry, index) => `import * as entry${index} from ${entry}`,
    'typed.cts': (entry, index) => `import entry${index} = require(${entry})`,
  }
  for (const [file, line] of Object.entries(files))
    writeFileSync(join(project, file), entries.map(line).join('\n'))
  for (const file of ['all.mjs', 'all.cjs']) expect(runClean(project, ['node', file])).toBe('')
  expect(typeErrors(project, resolve('node_modules/.bin/tsc'))).toBe('')
  expectCommands(project, name)
})

const BACKENDS = {
  lockfile: {},
  fcntl: {},
  advisory: {},
  flock: { needs: [installable('fs-ext', existsSync('node_modules/fs-ext'), 'apt-get install g++ make')] },
  postgres: {
    needs: [installable('PostgreSQL', postgresBin, 'apt-get install postgresql')],
    start: startPostgres,
  },
  redis: { needs: [installable('Redis', redisBin, 'apt-get install redis-server')], start: startRedis },
  './own.cjs': {},
}

for (const [backend, { needs = [], start }] of Object.entries(BACKENDS)) {
  testWith(...needs)(`atomic-json --backend ${backend} takes the lock that x-lock takes`, async () => {
    const server = await start?.()
    if (server) onTestFinished(server.stop)
    // The checkout lends the backends' packages, since fs-ext would have to be compiled.
    const env = { ...server?.env, NODE_PATH: resolve('node_modules') }
    const dir = newDirectory()
    const own = JSON.stringify(installed('node_modules/@x/lock/dist/lockfile.cjs'))
    writeFileSync(join(dir, 'own.cjs'), `module.exports = require(${own}).lockfile`)
    const bin = join(projectWith('atomic-json'), 'node_modules/.bin/atomic-json')
    const incr = [
      bin,
      'incr',
      'a.json',
      'n',
      '--backend',
      backend,
      ...(server ? ['--lock-name', 'a.json'] : []),
    ]
    const holding = [installed('node_modules/.bin/x-lock'), 'run', 'a.json', '--backend', backend, '--']
    expect(run(dir, incr, env)).toBe('1')
    expect(() => run(dir, [...holding, ...incr, '--timeout', '0'], env)).toThrow(/: 75\n/)
    expect(run(dir, incr, env)).toBe('2')
  })
}

test("atomic-json finds a backend's package where only declared ones can be seen", () => {
  const { cli, exec } = MANAGERS["Yarn with Plug'n'Play"]
  const project = newProject()
  runClean(project, [...cli, 'add', tarball('atomic-json'), 'pg@8'])
  const incr = [...exec, 'atomic-json', 'incr', 'a.json', 'n', '--backend', 'postgres', '--lock-name', 'a']
  // The server's socket does not exist.
  expect(() => run(project, incr, { PGHOST: project })).toThrow(/connect ENOENT/)
})
