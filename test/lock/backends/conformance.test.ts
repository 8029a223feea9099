// The heavy suite has the other backends.
import { expect, test } from 'vitest'
import { conforms, stress, worksFor } from './conformance.js'

test('checkBackend passes lockfile', () => conforms('lockfile', {}))

worksFor('lockfile', test)

test('control: without a lock the same stress loses updates', async () => {
  const allRead = (racers) => Promise.all(racers.map((racer) => racer.reached('read')))
  const { acknowledged, stored } = await stress('lockfile', 'bare', allRead)
  expect(stored).toBeLessThan(acknowledged)
})
