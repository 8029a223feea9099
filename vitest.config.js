import { defineConfig } from 'vitest/config'

export default defineConfig(({ mode }) => ({
  test: {
    // The installs need the package registry and take a while, so they have a command of their own.
    include:
      mode === 'install'
        ? ['test/install/*.check.ts']
        : ['packages/*/test/**/*.test.ts', 'test/**/*.test.ts'],
    // Tests wait on messages, so these limits only end a hang.
    testTimeout: 600_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
    // Built packages are loaded by Node itself, as their users load them.
    server: { deps: { external: [/\/dist\//] } },
  },
}))
