import { spawnSync } from 'node:child_process'
import { createRequire } from 'node:module'
import { expect } from 'vitest'
import { grantable, procfs, program, testWith } from '../../support/needs.js'
import { application } from './application.js'
import { needs, script } from './support.js'

/** Prints what flock(1) can get, as exclusive and as shared, at each step. */
const STEPS = `
  const { spawnSync } = await import('node:child_process')
  const { acquire, inspect, tryAcquireSync } = await import('@x/lock')
  const backend = (await import('@x/lock/flock')).flock()
  const gets = (mode) => spawnSync('flock', ['-n', mode, 'data.lock', 'true']).status === 0
  const seen = []
  try {
    for (const mode of ['exclusive', 'shared']) {
      const lock = await acquire('data', { backend, mode })
      seen.push([gets('-x'), gets('-s'), tryAcquireSync('data', { backend }), (await inspect('data', { backend })).locked])
      await lock.release()
      seen.push(gets('-x'))
    }
    console.log(JSON.stringify(seen))
  } catch (error) {
    console.log(error.code, error.message, gets('-x'))
  }`
const EXPECTED = `${JSON.stringify([[false, false, null, true], true, [false, true, null, true], true])}\n`

const AS_MACOS = `Object.defineProperty(process, 'platform', { value: 'darwin' })`

/** macOS's open(2), imitated with Linux's flock(2). */
const openLocks = () => `
  const fs = process.getBuiltinModule('node:fs')
  const { flockSync } = process.getBuiltinModule('node:module')
    .createRequire('/')(${JSON.stringify(createRequire(import.meta.url).resolve('fs-ext'))})
  const { openSync } = fs
  fs.openSync = (path, flags, mode) => {
    const fd = openSync(path, flags, mode)
    try {
      if (flags & 0x30) flockSync(fd, flags & 0x20 ? 'exnb' : 'shnb')
      return fd
    } catch (error) {
      fs.closeSync(fd)
      throw error
    }
  }`

const check = (...more) => testWith(procfs, program('flock', 'util-linux'), ...more)

check(...needs.flock)("on a simulated macOS, open's flags take the lock", () => {
  expect(script([AS_MACOS, openLocks(), STEPS].join('\n'), { cwd: application() }).stdout).toBe(EXPECTED)
})

check()('a system that ignores those flags is refused', () => {
  const { stdout } = script([AS_MACOS, STEPS].join('\n'), { cwd: application() })
  expect(stdout).toMatch(/^ELOCKBACKEND The disk of .* gives no flock locks.* true\n$/)
})

const node = process.env.NODE_WITH_FFI ?? process.execPath
const hasFfi = spawnSync(node, ['-e', 'require("node:ffi")']).status === 0

check(grantable('node:ffi', hasFfi, 'run on Node 26, or name one in NODE_WITH_FFI'))(
  'node:ffi takes the lock',
  () => {
    const options = { cwd: application(), encoding: 'utf8' as const }
    expect(spawnSync(node, ['--input-type=module', '-e', STEPS], options).stdout).toBe(EXPECTED)
  },
)
