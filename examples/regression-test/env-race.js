import assert from 'node:assert/strict'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { race } from '@x/lock/testing'

const cli = fileURLToPath(new URL('../env-cli/env.js', import.meta.url))

test('concurrent `env set` calls keep every key', async (t) => {
  const dir = mkdtempSync(join(tmpdir(), 'env-'))
  t.after(() => rmSync(dir, { recursive: true }))
  const env = { ENV_FILE: join(dir, 'env.json') }
  const command = ({ index, trial }) => [process.execPath, cli, 'set', `KEY_${trial}_${index}`, 'on']

  const { errors } = await race({ command, env, processes: 4, trials: 3 })

  assert.deepEqual(errors, [])
  assert.equal(Object.keys(JSON.parse(readFileSync(env.ENV_FILE, 'utf8')).env).length, 12)
})
