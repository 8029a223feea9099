import fs from 'node:fs'
import { join } from 'node:path'
import { transformFile, transformFileSync } from '@x/atomic-file'
import { acquire, inspectSync } from '@x/lock'
import { describe, expect, test } from 'vitest'
import { posix, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { modeOf, names, oldFile, text } from './support.js'

/** A backend without files, which grants every request and records it. */
function laxBackend() {
  const events = []
  const requests = []
  const attempt = (request) => {
    requests.push(request)
    events.push(`take ${request.key}`)
    return { release: () => void events.push('release') }
  }
  const supports = { files: false, shared: false, sync: true }
  return { events, requests, backend: { name: 'lax', supports, attempt } }
}

describe.each([
  ['transformFile', transformFile],
  ['transformFileSync', async (...args) => transformFileSync(...args)],
])('%s', (_, transform) => {
  test('passes the text under the lock, and commits what is returned', async () => {
    const { dir, file } = oldFile()
    const change = (current, { exists, signal }) => [
      current,
      exists,
      signal.aborted,
      inspectSync(file).locked,
    ]
    expect(await transform(file, (...args) => change(...args).join())).toEqual({ changed: true })
    expect([names(dir), text(file)]).toEqual([['file'], 'old,true,false,true'])
  })

  test('tells a missing file from an empty one', async () => {
    const file = join(scratch(), 'a', 'file')
    const seen = []
    const empty = (current, { exists }) => {
      seen.push([current, exists])
      return ''
    }
    expect(await transform(file, empty)).toEqual({ changed: true })
    expect(await transform(file, empty)).toEqual({ changed: false })
    expect(seen).toEqual([
      [undefined, false],
      ['', true],
    ])
  })

  test.each([[undefined], ['old'], [Buffer.from('old')]])('writes nothing for %o', async (next) => {
    const { dir, file } = oldFile()
    const { ino, mtimeMs } = fs.statSync(file)
    expect(await transform(file, () => next)).toEqual({ changed: false })
    expect(fs.statSync(file)).toMatchObject({ ino, mtimeMs })
    expect(names(dir)).toEqual(['file'])
  })

  test('refuses null, which is what a failed match gives', async () => {
    const { dir, file } = oldFile()
    const failed = transform(file, (text) => text.match(/^v=/m) && 'v=2')
    await expect(failed).rejects.toMatchObject({ code: 'ERR_INVALID_RETURN_VALUE' })
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  testWith(posix)("deletes a symlink's file, and leaves the link", async () => {
    const { dir } = oldFile()
    fs.symlinkSync('file', join(dir, 'link'))
    await transform(join(dir, 'link'), (_, context) => context.remove())
    expect(names(dir)).toEqual(['link'])
  })

  test('passes bytes that may be edited and returned', async () => {
    const { file } = oldFile(Buffer.from([0xff, 0x00]))
    expect(await transform(file, (bytes) => bytes.fill(7, 1), { encoding: null })).toEqual({ changed: true })
    expect([...fs.readFileSync(file)]).toEqual([0xff, 7])
  })

  test.each([
    ['utf8', '\ufeffé\r\n', '€'],
    ['utf16le', '\ufeffé', '😀'],
    ['latin1', 'é', 'ÿ'],
    ['ascii', 'a', 'b'],
    ['hex', 'ff00', 'AB'],
    ['base64', '/wAB', 'AQ=='],
    ['base64url', '_wAB', 'AQ'],
  ])('reads and writes %s', async (encoding, before, added) => {
    const { file } = oldFile(Buffer.from(before, encoding))
    await transform(file, (current) => current + added, { encoding })
    expect(fs.readFileSync(file)).toEqual(Buffer.from(before + added, encoding))
  })

  test.each([
    ['utf8', [0xff]],
    ['ascii', [0xe9]],
    ['utf16le', [1, 2, 3]],
  ])('refuses a file that %s would damage', async (encoding, bytes) => {
    const { file } = oldFile(Buffer.from(bytes))
    await expect(transform(file, (current) => `${current}!`, { encoding })).rejects.toThrow(/^EILSEQ/)
    expect([...fs.readFileSync(file)]).toEqual(bytes)
  })

  test.each([
    ['latin1', '€'],
    ['ascii', 'é'],
    ['hex', 'ffzz00'],
    ['hex', 'fff'],
    ['base64', 'AQ==AQ=='],
    ['base64', 'not base64!'],
    ['utf8', 'half \ud83d'],
  ])('refuses new text that %s cannot hold: %j', async (encoding, next) => {
    const { file } = oldFile()
    await expect(transform(file, () => next, { encoding })).rejects.toThrow(/^EILSEQ/)
    expect(text(file)).toBe('old')
  })

  test.each([[42], [false], [{}], [['new']]])('refuses %o as a result', async (next) => {
    const { dir, file } = oldFile()
    await expect(transform(file, () => next)).rejects.toMatchObject({ code: 'ERR_INVALID_RETURN_VALUE' })
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  test("gives back the callback's own error, and frees the lock", async () => {
    const { dir, file } = oldFile()
    const mine = new Error('mine')
    const fail = () => {
      throw mine
    }
    await expect(transform(file, fail)).rejects.toBe(mine)
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  testWith(posix)('applies a mode even when the content stays', async () => {
    const { file } = oldFile()
    await transform(file, () => {}, { mode: 0o600 })
    expect(modeOf(file)).toBe(0o600)
  })

  test('refuses a directory before it calls back', async () => {
    await expect(transform(scratch(), () => expect.unreachable())).rejects.toMatchObject({ code: 'EISDIR' })
  })

  test('uses a lock that the caller holds, and leaves it held', async () => {
    const { file } = oldFile()
    const lock = await acquire(file)
    await transform(file, (current) => `${current} new`, { lock })
    expect([text(file), inspectSync(file).locked]).toEqual(['old new', true])
    await lock.release()
    await expect(transform(file, () => 'late', { lock })).rejects.toMatchObject({ code: 'ELOCKLOST' })
    expect(text(file)).toBe('old new')
  })

  test('refuses a shared lock', async () => {
    const { file } = oldFile()
    const lock = await acquire(file, { mode: 'shared' })
    await expect(transform(file, () => 'new', { lock })).rejects.toThrow('must be exclusive')
    await lock.release()
  })

  test("passes on the lock's options", async () => {
    const { file } = oldFile()
    const held = await acquire(file, { label: 'in the way' })
    await expect(transform(file, () => 'new', { lock: { timeout: 0 } })).rejects.toMatchObject({
      code: 'ELOCKTIMEOUT',
      holders: [{ label: 'in the way' }],
    })
    await held.release()
  })

  test('works over a backend without files, given a name', async () => {
    const { file } = oldFile()
    const { backend, events } = laxBackend()
    await expect(transform(file, () => 'new', { lock: { backend } })).rejects.toThrow('"name"')
    await transform(file, () => 'new', { lock: { backend, name: 'settings' } })
    expect([events, text(file)]).toEqual([['take settings', 'release'], 'new'])
  })

  test('aborts its signal, and writes nothing, when the lock is lost', async () => {
    const { dir, file } = oldFile()
    const { backend, requests } = laxBackend()
    let aborted = false
    const lose = (_, { signal }) => {
      requests[0].onLost('the server went away')
      aborted = signal.aborted
      return 'new'
    }
    await expect(transform(file, lose, { lock: { backend, name: 'settings' } })).rejects.toMatchObject({
      code: 'ELOCKLOST',
    })
    expect([aborted, names(dir), text(file)]).toEqual([true, ['file'], 'old'])
  })
})

test('the sync form refuses an async callback', () => {
  const { dir, file } = oldFile()
  expect(() => transformFileSync(file, async () => 'new')).toThrow('Use the async form')
  expect([names(dir), text(file)]).toEqual([['file'], 'old'])
})

test('a sync call inside a callback on the same file is EDEADLK', async () => {
  const { file } = oldFile()
  const nested = () => void transformFileSync(file, () => 'inner')
  await expect(transformFile(file, nested)).rejects.toMatchObject({ code: 'EDEADLK' })
})

test('async callbacks run one at a time and in order, also under one borrowed lock', async () => {
  const { file } = oldFile('')
  const add = (mark, lock?) => transformFile(file, async (current) => current + (await mark), { lock })
  await Promise.all([...'abc'].map((mark) => add(mark)))
  const lock = await acquire(file)
  await Promise.all([...'def'].map((mark) => add(mark, lock)))
  await lock.release()
  expect(text(file)).toBe('abcdef')
})

test.each(['a write', 'a removal'])('an overtaken transaction cannot commit %s', async (change) => {
  const { dir, file } = oldFile()
  const lock = () => ({ backend: laxBackend().backend, name: 'settings' })
  const overtaken = (_, context) => {
    transformFileSync(file, () => 'quick', { lock: lock() })
    return change === 'a write' ? 'stale' : context.remove()
  }
  await expect(transformFile(file, overtaken, { lock: lock() })).rejects.toMatchObject({ code: 'ELOCKLOST' })
  expect([names(dir), text(file)]).toEqual([['file'], 'quick'])
})
