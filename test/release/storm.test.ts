import { expect } from 'vitest'
import { posix } from '../support/needs.js'
import { mixedStorm } from './mixed-storm.js'
import { releaseTest } from './versions.js'

releaseTest(posix)('old and new processes share files, under kills, and lose nothing', () => {
  mixedStorm(['released'], 'lockfile', 3)
})

releaseTest(posix)('control: old processes lose updates to new ones that ignore their protocol', () => {
  expect(() => mixedStorm(['released'], 'naive', 0.5)).toThrow('acknowledged updates were lost')
})
