import { describe } from 'vitest'
import { testWith } from '../support/needs.js'
import { conforms } from './conformance.js'
import { needs } from './support.js'

describe.concurrent('by the route that it takes on a network disk, checkBackend passes', () => {
  for (const name of ['lockfile', 'flock', 'fcntl', 'advisory'])
    testWith(...needs[name])(name, () => conforms(name, { REMOTE: '1' }))
})
