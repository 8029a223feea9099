import { test } from 'node:test'
import { checkBackend } from '@x/lock/testing'

test('the socket backend conforms', async (t) => {
  const { passed, skipped } = await checkBackend(new URL('backend.js', import.meta.url))
  t.diagnostic(`${passed.length} checks held, and ${skipped.length} do not apply`)
})
