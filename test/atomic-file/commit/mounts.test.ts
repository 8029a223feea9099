import fs from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { ours } from '../../fixtures/file/writers.js'
import { actor } from '../../support/actor.js'
import { namespaces, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

const test = testWith(namespaces)

async function inNamespace(name, parent = scratch()) {
  fs.mkdirSync(join(parent, 'disk'))
  const user = await actor({ prefix: ['unshare', '--mount'], env: { DISK: join(parent, 'disk') } })
  return user.play('file/mounts', name)
}

function expectOfEach(results, expected) {
  for (const writer of Object.keys(ours)) {
    expect(results[writer], writer).toMatchObject(expected)
    expect(results[writer].committed, writer).toBeUndefined()
  }
}

test('a tmpfs that fills up leaves the old content, where write-file-atomic reports a cut file as written', async () => {
  const results = await inNamespace('fills up')
  expectOfEach(results, { code: 'ENOSPC', text: 'old text', names: ['file'] })
  expect(results['write-file-atomic']).toMatchObject({ code: 'ok', text: 'n'.repeat(20) })
  expect(results['write-file-atomic'].size).toBeLessThan(8 * 65_536)
})

test('a tmpfs that is full already leaves the old content', async () => {
  const names = expect.toSatisfy((found) => found.sort().join() === 'file,filler')
  expectOfEach(await inNamespace('is full'), { code: 'ENOSPC', text: 'old text', names })
})

test('a read-only file system is reported as that', async () => {
  expectOfEach(await inNamespace('is read-only'), { code: 'EROFS', text: 'old text', names: ['file'] })
})

test('a bind-mounted file gets an error that explains it', async () => {
  const results = await inNamespace('bound')
  const message = expect.stringMatching(/mount point.*Mount its directory.*inPlace/)
  expectOfEach(results, { code: 'EBUSY', message, text: 'old text', names: ['file'] })
})

test('inPlace writes through a bind mount', async () => {
  const parent = scratch()
  expectOfEach(await inNamespace('bound, in place', parent), { code: 'ok', text: 'new', names: ['file'] })
  expect(fs.readFileSync(join(parent, 'host'), 'utf8')).toBe('new')
})

test('a bind-mounted file cannot be deleted, and inPlace is not offered for that', async () => {
  const result = await inNamespace('bound, deleted')
  expect(result).toMatchObject({ code: 'EBUSY', text: 'old text', names: ['file'] })
  expect(result.message).toMatch(/mount point/)
  expect(result.message).not.toMatch(/inPlace/)
})

test('a build that fills the disk changes nothing, and is removed', async () => {
  expect(await inNamespace('build fills the disk')).toMatchObject({ code: 'ENOSPC', text: 'one', entries: 2 })
})

test('a publish makes room where a killed build left none', async () => {
  expect(await inNamespace('killed build filled the disk')).toEqual({
    free: 0,
    code: 'ok',
    text: 'two',
    entries: 2,
  })
})

test('what is mounted inside an old release is not deleted with it', async () => {
  expect(await inNamespace('mount in an old release')).toEqual({
    survivors: ['precious'],
    text: 'three',
    entries: 2,
  })
})
