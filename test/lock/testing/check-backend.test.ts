// The whole gallery of broken backends is in gallery.heavy.ts.
import { readdirSync } from 'node:fs'
import { checkBackend } from '@x/lock/testing'
import { expect, test } from 'vitest'
import { failure } from '../../support/actor.js'
import { scratch } from '../../support/scratch.js'
import { fixture } from './bugs.js'

const FREES = 'grants a free lock, and frees it on release'
const SHOWS = 'shows who holds the lock'
const RENEWS = 'leaves a running holder its lock past the lease'

test('a failure is named, what was not tried is not passed, and nothing is left', async () => {
  const directory = scratch()
  const options = {
    directory,
    env: { FAULT: 'shows no holders' },
    only: [FREES, SHOWS, RENEWS],
    timeout: 7000,
  }
  const error = await failure(checkBackend(fixture('broken'), options))
  expect(error).toMatchObject({ code: 'EBACKENDCHECK', passed: [FREES], failures: [{ check: SHOWS }] })
  expect(error.message).toContain(`- ${SHOWS}: `)
  expect(error.notChecked).toContainEqual({
    check: RENEWS,
    reason: expect.stringContaining('needs a "timeout"'),
  })
  expect(error.notChecked).toContainEqual({
    check: 'admits one holder',
    reason: expect.stringContaining('"only"'),
  })
  expect(readdirSync(directory)).toEqual([])
})

test('bad input is refused', async () => {
  await expect(checkBackend(fixture('broken'))).rejects.toThrow('as its default export')
  await expect(checkBackend(fixture('missing'))).rejects.toMatchObject({ code: 'ERR_MODULE_NOT_FOUND' })
  await expect(checkBackend(7 as never)).rejects.toThrow('module must be a path or a file: URL; got 7')
  await expect(checkBackend('a.js', { only: ['admits'] })).rejects.toThrow('the names of checks')
})
