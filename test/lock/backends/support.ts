import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { advisory } from '@x/lock/advisory'
import { fcntl } from '@x/lock/fcntl'
import { flock } from '@x/lock/flock'
import { lockfile } from '@x/lock/lockfile'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import { Worker } from '../../../packages/lock/src/testing/worker.js'
import { running } from '../../support/actor.js'
import { installable, succeeds } from '../../support/needs.js'
import { postgresBin, startPostgres } from '../../support/postgres.js'
import { scratch } from '../../support/scratch.js'

export const repository = fileURLToPath(new URL('../../..', import.meta.url))
export const fixture = (name) => new URL(`fixtures/${name}.js`, import.meta.url)
export const factories = { lockfile, flock, fcntl, advisory }

const loads = (name) =>
  succeeds(
    process.execPath,
    '-e',
    'require("module").createRequire(process.argv[1])(process.argv[2])',
    import.meta.url,
    name,
  )

/** What each backend needs of the machine. */
export const needs = {
  lockfile: [],
  flock: [
    installable('fs-ext', loads('fs-ext'), 'install a C++ compiler, then npm install --no-save fs-ext@2'),
  ],
  fcntl: [
    installable('fs-native-extensions', loads('fs-native-extensions'), 'use a platform that it is built for'),
  ],
  advisory: [],
  postgres: [installable('PostgreSQL', postgresBin !== undefined, 'apt-get install postgresql')],
}

/** A target in a new directory, and its lock's path. */
export function place() {
  const dir = scratch()
  return { dir, target: join(dir, 'data'), path: join(dir, 'data.lock') }
}

/** A process that runs a fixture's exports on request, until the test ends. */
export function actor(name, env = {}) {
  const worker = new Worker(fixture(name), { env })
  onTestFinished(() => worker.close())
  return worker
}

export const holder = (backend, options = {}, env = {}) =>
  actor('holder', { ...env, BACKEND: backend, BACKEND_OPTIONS: JSON.stringify(options) })

/** Starts a program that prints a line once it holds a lock, and holds it until its input ends. */
export async function holding(program, ...args) {
  const { pid, line, finish } = running(program, ...args)
  await line()
  return { pid, release: finish }
}

/** Runs an ES module's text in a new process. */
export function script(text, options = {}) {
  const args = ['--input-type=module', '-e', text]
  return spawnSync(process.execPath, args, {
    cwd: repository,
    encoding: 'utf8',
    timeout: 120_000,
    ...options,
  })
}

/** One server for a file's tests, where PostgreSQL is installed. */
export function sharedServer() {
  const server = {} as Awaited<ReturnType<typeof startPostgres>>
  beforeAll(async () => void (postgresBin && Object.assign(server, await startPostgres())))
  afterAll(() => server.stop?.())
  return server
}
