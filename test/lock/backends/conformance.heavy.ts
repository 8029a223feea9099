import { describe } from 'vitest'
import { testWith } from '../../support/needs.js'
import { conforms, worksFor } from './conformance.js'
import { needsRedis, sharedRedis } from './redis-support.js'
import { needs, sharedServer } from './support.js'

const [postgres, redis] = [sharedServer(), sharedRedis()]

// The suites mostly wait, so they run together.
describe.concurrent('checkBackend passes', () => {
  for (const name of ['flock', 'fcntl', 'advisory', 'postgres', 'redis'])
    testWith(...(needs[name] ?? [needsRedis]))(name, () => conforms(name, { ...postgres.env, ...redis.env }))
})

describe.concurrent('by the route that it takes on a network disk, checkBackend passes', () => {
  for (const name of ['lockfile', 'flock', 'fcntl', 'advisory'])
    testWith(...needs[name])(name, () => conforms(name, { REMOTE: '1' }))
})

describe.each(['flock', 'fcntl', 'advisory', 'postgres', 'redis'])('%s', (name) => {
  worksFor(name, testWith(...(needs[name] ?? [needsRedis])), () => ({ ...postgres.env, ...redis.env }))
})
