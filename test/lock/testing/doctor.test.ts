import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { scratch } from '../../support/scratch.js'
import { fixture } from './bugs.js'

const bin = fileURLToPath(new URL('../../../packages/lock/bin/x-lock.js', import.meta.url))
const broken = ['--backend', fileURLToPath(fixture('broken'))]

const doctor = (args, FAULT = '') =>
  spawnSync(process.execPath, [bin, 'doctor', ...args], { encoding: 'utf8', env: { ...process.env, FAULT } })

test('doctor fails a lock that does not exclude', () => {
  const { status, stdout } = doctor([scratch(), ...broken], 'always grants')
  expect(stdout).toMatch(/broken\.js +NO +NO +NO\n/)
  expect(stdout).toContain("admits one holder: another process's lock was granted")
  expect(status).toBe(74)
})

test('doctor gives the reason for a backend that cannot be used', () => {
  const { status, stdout } = doctor([scratch(), ...broken], 'refuses the disk')
  expect(stdout).toMatch(/not available\n.*Not on this disk/s)
  expect(status).toBe(69)
})

test.each([
  [['no/such/place'], 'DIR must be a directory that exists'],
  [['a', 'b'], 'takes one DIR'],
  [['--jsno'], 'Unknown option'],
  [['--shared'], 'doctor has no option --shared'],
])('doctor refuses %j', (args, message) => {
  expect(doctor(args)).toMatchObject({ status: 64, stderr: expect.stringContaining(message) })
})
