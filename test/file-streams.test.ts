import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { start } from './fixtures/file/child.js'
import { scratch } from './support/scratch.js'

test('a gigabyte passes through a stream in under 100 MB of memory', async () => {
  const dir = scratch()
  const [from, to] = [join(dir, 'from'), join(dir, 'to')]
  const source = fs.openSync(from, 'w')
  fs.writeSync(source, 'end', 2 ** 30 - 3)
  fs.closeSync(source)

  const { peakBytes } = await start('copy-stream.js', [from, to]).json()
  expect(peakBytes).toBeLessThan(100e6)
  expect(await fs.createReadStream(to, { start: 2 ** 30 - 4, encoding: 'utf8' }).toArray()).toEqual(['\0end'])
})

test('node:stream is not loaded until a stream is made', async () => {
  const { onImport, onStream } = await start('loaded.js', [join(scratch(), 'file')]).json()
  expect(onImport).toEqual([])
  expect(onStream).toContain('NativeModule stream')
})
