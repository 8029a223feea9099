import { once } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { finished, pipeline } from 'node:stream/promises'
import { createWriteStream } from '@x/atomic-file'
import { acquire, inspectSync } from '@x/lock'
import { describe, expect, test } from 'vitest'
import { posix, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { failure, gate, intercept, modeOf, names, oldFile, text } from './support.js'

const closed = (stream) => new Promise((resolve) => stream.on('close', resolve))
const written = (stream, piece) => new Promise((resolve) => stream.write(piece, resolve))

describe.each([[false], [true]])('with lock: %s', (lock) => {
  test("publishes at the end, and before 'finish'", async () => {
    const { dir, file } = oldFile()
    const stream = createWriteStream(file, { lock })
    expect(stream).toBeInstanceOf(Writable)
    await written(stream, 'one ')
    expect([text(file), inspectSync(file).locked]).toEqual(['old', lock])
    await once(stream.end(Buffer.from('two')), 'finish')
    expect([names(dir), text(file)]).toEqual([['file'], 'one two'])
  })

  test('publishes nothing when the source fails', async () => {
    const { dir, file } = oldFile()
    const mine = new Error('mine')
    async function* pieces() {
      yield 'x'.repeat(100_000)
      throw mine
    }
    const stream = createWriteStream(file, { lock })
    const closing = closed(stream)
    await expect(pipeline(Readable.from(pieces()), stream)).rejects.toBe(mine)
    await closing
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  test.each([
    ['at once', (stream) => stream.destroy()],
    ['straight after end()', (stream) => stream.end('new').destroy()],
    ['between writes', (stream) => stream.write('new', () => stream.destroy())],
  ])('publishes nothing when destroyed %s', async (_, act) => {
    const { dir, file } = oldFile()
    const stream = createWriteStream(file, { lock })
    act(stream)
    await once(stream, 'close')
    expect([stream.writableFinished, names(dir), text(file)]).toEqual([false, ['file'], 'old'])
  })

  test('publishes nothing when destroyed at any operation before the rename', async () => {
    let countdown = 0
    let stream: Writable
    let renamed = false
    const step = () => void (--countdown === 0 && !renamed && queueMicrotask(() => stream.destroy()))
    for (const operation of ['statfs', 'mkdir', 'open', 'write', 'fsync', 'close']) intercept(operation, step)
    intercept('rename', () => {
      renamed = true
      expect(stream.destroyed).toBe(false)
    })
    let stopped = 0
    for (let at = 1; !renamed; at++) {
      countdown = 0
      const { dir, file } = oldFile()
      countdown = at
      stream = createWriteStream(file, { lock }).end('new')
      await once(stream, 'close')
      expect([names(dir), text(file)]).toEqual([['file'], renamed ? 'new' : 'old'])
      if (!renamed) stopped++
    }
    expect(stopped).toBeGreaterThanOrEqual(5)
  })

  test("reports the system's code to the stream and to the write", async () => {
    const { dir, file } = oldFile()
    const stream = createWriteStream(file, { lock })
    await written(stream, 'fits')
    const stop = intercept('write', () => {
      throw failure('ENOSPC')
    })
    const [toWrite, [toStream]] = await Promise.all([written(stream, 'more'), once(stream, 'error')])
    stop()
    expect(toStream).toMatchObject({ code: 'ENOSPC', path: file })
    expect(toWrite).toBe(toStream)
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })
})

test('publishes an empty file if nothing was written', async () => {
  const file = join(scratch(), 'a', 'file')
  await finished(createWriteStream(file).end())
  expect(text(file)).toBe('')
})

test('keeps many small pieces in order, and writes them together', async () => {
  const { file } = oldFile()
  const lines = Array.from({ length: 20_000 }, (_, index) => `${index}\n`)
  let writes = 0
  intercept('write', () => void writes++)
  await pipeline(Readable.from(lines), createWriteStream(file))
  expect(text(file)).toBe(lines.join(''))
  expect(writes).toBeLessThan(1000)
})

test('asks its source to wait', async () => {
  const stream = createWriteStream(oldFile().file, { highWaterMark: 4 })
  expect([stream.write('abc'), stream.write('def')]).toEqual([true, false])
  await once(stream, 'drain')
  await finished(stream.end())
})

testWith(posix)('takes an encoding and a mode', async () => {
  const { file } = oldFile('old', 0o640)
  await finished(createWriteStream(file, 'hex').end('6869'))
  expect([text(file), modeOf(file)]).toEqual(['hi', 0o640])
  await finished(createWriteStream(file, { mode: 0o600 }).end('new'))
  expect(modeOf(file)).toBe(0o600)
})

test('throws for bad options, and emits an error for a bad target', async () => {
  const dir = scratch()
  expect(() => createWriteStream(join(dir, 'file'), { flags: 'a' })).toThrow('Unknown option "flags"')
  expect(await once(createWriteStream(dir), 'error')).toMatchObject([{ code: 'EISDIR' }])
})

test.each([['before'], ['after']])('is destroyed by a signal that aborts %s it is made', async (when) => {
  const { dir, file } = oldFile()
  const controller = new AbortController()
  if (when === 'before') controller.abort()
  const stream = createWriteStream(file, { signal: controller.signal })
  stream.end('new')
  controller.abort()
  await expect(finished(stream)).rejects.toMatchObject({ name: 'AbortError' })
  expect([names(dir), text(file)]).toEqual([['file'], 'old'])
})

test('stops waiting for its lock when it is destroyed', async () => {
  const { dir, file } = oldFile()
  const held = await acquire(file)
  const waiting = gate()
  const stream = createWriteStream(file, { lock: { timeout: Infinity, onWait: waiting.open } })
  await waiting.opened
  await once(stream.destroy(), 'close')
  await held.release()
  expect(names(dir)).toEqual(['file'])
})

test('marks the error of a destroy that came too late', async () => {
  const { file } = oldFile()
  const stream = createWriteStream(file)
  intercept('rename', () => void queueMicrotask(() => stream.destroy(new Error('late'))))
  await expect(finished(stream.end('new'))).rejects.toMatchObject({ message: 'late', committed: true })
  expect(text(file)).toBe('new')
})

testWith(posix)('says committed when only the sync of the directory fails', async () => {
  const { file } = oldFile()
  intercept('fsync', (fd) => {
    if (fs.fstatSync(fd).isDirectory()) throw failure('EIO')
  })
  await expect(finished(createWriteStream(file).end('new'))).rejects.toMatchObject({ committed: true })
  expect(text(file)).toBe('new')
})
