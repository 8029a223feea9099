import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { scratch } from '../../support/scratch.js'

const doctor = (args) =>
  spawnSync(process.execPath, ['packages/lock/bin/x-lock.js', 'doctor', ...args], { encoding: 'utf8' })

test('doctor tries every backend with files, and leaves nothing', () => {
  const directory = scratch()
  const { status, stdout } = doctor([directory, '--json'])
  const well = {
    available: true,
    excludes: true,
    recovers: true,
    losesNothing: true,
    takeoverMs: expect.any(Number),
  }
  expect(JSON.parse(stdout)).toMatchObject({
    directory,
    runtime: `Node ${process.versions.node}`,
    disk: { type: expect.any(String), local: true },
    backends: [
      { backend: 'lockfile', ...well },
      { backend: 'flock' },
      { backend: 'fcntl' },
      { backend: 'advisory', ...well },
    ],
  })
  expect([status, readdirSync(directory)]).toEqual([0, []])
})
