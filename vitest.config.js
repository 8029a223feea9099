import { defineConfig } from 'vitest/config'
import { LOAD, skipping, UNLIKE } from './test/platforms/suites.js'

/** The installs need the package registry, and the heavy suites take a while, so each has its own command. */
const SUITES = {
  install: ['test/install/*.check.ts'],
  heavy: ['test/**/*.heavy.ts'],
}

/** `quick` and `load` divide the ordinary tests between them. */
function namesFor(mode) {
  if (mode === 'load') return LOAD.join('|')
  const unlike = UNLIKE[process.platform]
  if (mode === 'quick') return skipping({ ...unlike, 'npm run test:load runs it': LOAD })
  return unlike && skipping(unlike)
}

export default defineConfig(({ mode }) => ({
  test: {
    // Reading extra certificates triples the start of each Node process, and only an install needs them.
    env: mode === 'install' ? {} : { NODE_EXTRA_CA_CERTS: '' },
    include: SUITES[mode] ?? ['test/**/*.test.ts'],
    testNamePattern: namesFor(mode),
    globalSetup: mode === 'install' ? ['test/install/setup.ts'] : [],
    // Tests wait on messages, so these limits only end a hang.
    testTimeout: 600_000,
    hookTimeout: 180_000,
    // Many tests wait for a lease or a poll, so it takes four workers to keep two cores busy.
    maxWorkers: mode in SUITES ? 2 : 4,
    // Built packages are loaded by Node itself, as their users load them.
    server: { deps: { external: [/\/dist\//] } },
  },
}))
