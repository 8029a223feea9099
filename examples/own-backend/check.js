import { test } from 'node:test'
import { checkBackend } from '@x/lock/testing'

test('the socket backend conforms', async (t) => {
  const { passed, skipped, notChecked } = await checkBackend(new URL('backend.js', import.meta.url))
  t.diagnostic(`${passed.length} checks held, and ${skipped.length} do not apply`)
  for (const { check, reason } of notChecked) t.diagnostic(`Not checked: ${check}, as ${reason}`)
})
