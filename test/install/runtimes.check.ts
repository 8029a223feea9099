// The installed packages work on Bun and Deno, and with few permissions.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { mixedStorm } from '../release/mixed-storm.js'
import { newProject } from './managers.js'
import {
  copyConsumer,
  emptyRegistry,
  environment,
  installed,
  installLibraries,
  JOB_OUTPUT,
  newDirectory,
  requestsToEmptyRegistry,
  run,
} from './support.js'

const deno = (...flags) => ['deno', 'run', '--no-lock', '--no-prompt', ...flags]
const hasStableFlag = process.allowedNodeEnvironmentFlags.has('--permission')
const confined = (dir) => [
  'node',
  hasStableFlag ? '--permission' : '--experimental-permission',
  ...[installed(), dir].map((path) => `--allow-fs-read=${path}`),
  `--allow-fs-write=${dir}`,
]

const RUNTIMES = {
  Bun: () => ['bun'],
  Deno: () => deno('--allow-all'),
  'Deno that may only read and write': () => deno('--allow-read', '--allow-write'),
  'Deno that may only use one directory': (dir) =>
    deno(`--allow-read=${dir},${installed()}`, `--allow-write=${dir}`),
}

test.each(Object.keys(RUNTIMES))('%s runs the main job, and leaves nothing behind', (name) => {
  const dir = newDirectory()
  expect(run(dir, [...RUNTIMES[name](dir), installed('job.mjs')])).toBe(JOB_OUTPUT)
  expect(readdirSync(dir)).toEqual(['job.json', 'other.json'])
})

test("Node's permission model runs the main job, or names the option that lets it", () => {
  const dir = newDirectory()
  const job = [...confined(dir), installed('job.mjs')]
  try {
    expect(run(dir, job)).toBe(JOB_OUTPUT)
  } catch (error) {
    expect(error.message).toContain('fsync: false')
  }
  expect(run(dir, [...job, 'no-fsync'])).toBe(JOB_OUTPUT)
  expect(readdirSync(dir)).toEqual(['job.json', 'other.json'])
})

test('Bun fetches no package for a backend that lacks one', () => {
  const output = run(newDirectory(), ['bun', installed('optional.mjs')], {
    BUN_CONFIG_REGISTRY: emptyRegistry(),
  })
  expect(output).toMatch(/^fcntl ELOCKBACKEND/m)
  expect(requestsToEmptyRegistry()).toBe('')
})

test('where the addon of fcntl() cannot run, it is refused and the process lives', () => {
  const project = newProject()
  copyConsumer(project)
  installLibraries(project, 'fs-native-extensions@1.5.1')
  for (const runtime of [['bun'], deno('--allow-all')]) {
    expect(run(project, [...runtime, join(project, 'optional.mjs')])).toMatch(/^fcntl (held|ELOCKBACKEND)/m)
  }
})

test('Node, Bun and Deno processes share files in a storm, and lose nothing', () => {
  mixedStorm(['bun', 'deno'], 'lockfile', 10, environment())
})
