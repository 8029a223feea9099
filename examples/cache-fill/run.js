// Two processes want one cache entry, in every order, and either may be killed while it makes it.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { explore } from '@x/lock/testing'

const cwd = mkdtempSync(join(tmpdir(), 'cache-'))
const { orders } = await explore({
  module: new URL('worker.js', import.meta.url),
  cwd,
  kill: true,
  before: () => rmSync(join(cwd, 'report.txt'), { force: true }),
  invariant({ results }) {
    assert.equal(results.filter(({ value }) => value.made).length, 1)
    assert.equal(new Set(results.map(({ value }) => value.text)).size, 1)
  },
}).finally(() => rmSync(cwd, { recursive: true }))

console.log(`filled once in each of ${orders} orders`)
