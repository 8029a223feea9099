import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['packages/*/test/**/*.test.ts', 'test/**/*.test.ts'],
    // Tests wait on messages, so these limits only end a hang.
    testTimeout: 600_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
    // Built packages are loaded by Node itself, as their users load them.
    server: { deps: { external: [/\/dist\//] } },
  },
})
