// Under node:test. env-race.test.js is the same under Vitest.
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { explore } from '@x/lock/testing'

const cli = fileURLToPath(new URL('../env-cli/env.js', import.meta.url))
const env = (...args) => [process.execPath, cli, ...args]

test('`env set` does not bring back a secret that `env unset` removes', async () => {
  await explore({
    commands: [env('set', 'PORT', '8080'), env('unset', 'SECRET')],
    files: new URL('fixture', import.meta.url),
    // The simplest orders come first: with a plain read and write, the third one fails.
    maxOrders: 4,
  })
})
