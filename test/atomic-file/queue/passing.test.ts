// When a later call may pass an earlier one, and when it must not.
import fs from 'node:fs'
import { transformFile, writeFile } from '@x/atomic-file'
import { mutate, readSync, transaction } from '@x/atomic-json'
import { acquire, withLock } from '@x/lock'
import { expect, test } from 'vitest'
import { actor } from '../../support/actor.js'
import { gate, oldFile, text } from '../support.js'

const push = (item) => (list) => void list.push(item)
const pushAll = (item) => (lists) => lists.forEach(push(item))
const twoFiles = () => [oldFile('[]').file, oldFile('[]').file]
const realWait = (file) => fs.promises.stat(file).then(() => {})

test.each(['lent', 'reentrant'])('calls under a %s lock keep their order, behind a waiter', async (how) => {
  const [{ file }, held] = [oldFile('[]'), gate()]
  const outside = held.opened.then(() => mutate(file, push('outside')))
  const all = [...Array(12).keys()]
  const inside = (lock) => {
    held.open()
    const options = (n) => ({ lock: how === 'lent' ? lock : true, fsync: n % 2 === 0 })
    return Promise.all(
      all.map((n) => mutate(file, (list) => realWait(file).then(() => push(n)(list)), options(n))),
    )
  }
  await withLock(file, inside, { reentrant: how === 'reentrant' })
  await outside
  expect(readSync(file)).toEqual([...all, 'outside'])
})

test('a callback can await a call on a file for which a transaction waits', async () => {
  const [a, b] = twoFiles()
  const outer = mutate(a, async (list) => {
    await mutate(b, push('nested'))
    list.push('outer')
  })
  await Promise.all([outer, transaction([a, b], pushAll('both'))])
  expect([readSync(a), readSync(b)]).toEqual([
    ['outer', 'both'],
    ['nested', 'both'],
  ])
})

test('calls made before a slow callback began stay in order, and each keeps its timeout', async () => {
  const [[a, b], slow] = [twoFiles(), gate()]
  const calls = [
    mutate(a, () => slow.opened),
    transaction([a, b], pushAll('both')),
    mutate(b, push('last')),
    writeFile(a, '"plain"'),
  ]
  await expect(mutate(b, push('late'), { lock: { timeout: 700 } })).rejects.toMatchObject({
    code: 'ELOCKTIMEOUT',
  })
  slow.open()
  await Promise.all(calls)
  expect([readSync(a), readSync(b)]).toEqual(['plain', ['both', 'last']])
})

test('a plain write stays behind a call that waits a moment for another process', async () => {
  const [{ file }, holder, waiting] = [oldFile('0'), await actor(), gate()]
  await holder.run(async (x, file) => void Object.assign(x, { held: await x.lock.acquire(file) }), file)
  const calls = [transformFile(file, () => '1', { lock: { onWait: waiting.open } }), writeFile(file, '2')]
  await waiting.opened
  await holder.run((x) => x.held.release())
  await Promise.all(calls)
  expect(text(file)).toBe('2')
})

test('a call times out behind content that never ends', async () => {
  const [{ file }, end] = [oldFile(), gate()]
  async function* pieces() {
    yield await end.opened
  }
  const writing = writeFile(file, pieces(), { lock: true })
  const late = transformFile(file, () => 'late', { lock: { timeout: 10 } })
  await expect(late).rejects.toMatchObject({ code: 'ELOCKTIMEOUT' })
  end.open('whole')
  await writing
  expect(text(file)).toBe('whole')
})

test('a nested call on a lent lock and the same file can be given up, and the lock stays held', async () => {
  const { file } = oldFile('[]')
  const lock = await acquire(file)
  const signal = AbortSignal.timeout(200)
  const outer = mutate(file, () => mutate(file, push('inner'), { lock, signal }), { lock })
  await expect(outer).rejects.toMatchObject({ name: 'TimeoutError' })
  await mutate(file, push('after'), { lock })
  await lock.release()
  expect(readSync(file)).toEqual(['after'])
})

test('bytes that a callback returns are those that land, whatever becomes of its buffer', async () => {
  const [{ file }, buffer] = [oldFile(), Buffer.from('one')]
  await Promise.all([transformFile(file, () => buffer), transformFile(file, () => void buffer.write('two'))])
  expect(text(file)).toBe('one')
})
