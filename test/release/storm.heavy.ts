import { expect } from 'vitest'
import { posix } from '../support/needs.js'
import { mixedStorm } from './mixed-storm.js'
import { releaseTest } from './versions.js'

/** Under the gate every backend is installed. */
const optional = process.env.NO_SKIPS ? ['flock', 'postgres'] : []

for (const backend of ['lockfile', 'fcntl', 'advisory', 'no lock', ...optional]) {
  releaseTest(posix)(`old and new processes lose nothing: ${backend}`, () => {
    mixedStorm(['released'], backend, 8)
  })
}

releaseTest(posix)('control: old processes lose updates to new ones that ignore their protocol', () => {
  expect(() => mixedStorm(['released'], 'naive', 2)).toThrow('acknowledged updates were lost')
})
