import { defineConfig } from 'vitest/config'
import { skipping, UNLIKE } from './test/platforms/suites.js'

/** The installs need the package registry, and the heavy suites take a while, so each has its own command. */
const SUITES = {
  test: ['test/**/*.test.ts'],
  install: ['test/install/*.check.ts'],
  heavy: ['test/**/*.heavy.ts'],
}

export default defineConfig(({ mode }) => ({
  test: {
    // Reading extra certificates triples the start of each Node process, and only an install needs them.
    env: mode === 'install' ? {} : { NODE_EXTRA_CA_CERTS: '' },
    include: SUITES[mode],
    testNamePattern: UNLIKE[process.platform] && skipping(UNLIKE[process.platform]),
    globalSetup: mode === 'install' ? ['test/install/setup.ts'] : [],
    // Tests wait on messages, so these limits only end a hang.
    testTimeout: 600_000,
    hookTimeout: 180_000,
    // Many tests wait for a lease or a poll, so it takes four workers to keep two cores busy.
    maxWorkers: mode === 'test' ? 4 : 2,
    // Built packages are loaded by Node itself, as their users load them.
    server: { deps: { external: [/\/dist\//] } },
  },
}))
