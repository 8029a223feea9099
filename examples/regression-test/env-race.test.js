// Under Vitest, with kills and the default budget.
import { fileURLToPath } from 'node:url'
import { explore } from '@x/lock/testing'
import { test } from 'vitest'

const cli = fileURLToPath(new URL('../env-cli/env.js', import.meta.url))
const set = (key) => [process.execPath, cli, 'set', key, 'on']

test('concurrent `env set` calls keep every key, even if one is killed', { timeout: 300_000 }, async () => {
  await explore({ commands: [set('A'), set('B')], files: new URL('fixture', import.meta.url), kill: true })
})
