import fs from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { start } from './fixtures/file/child.js'
import { scratch } from './support/scratch.js'

test('a gigabyte passes through a stream in under 100 MB of memory', async () => {
  const dir = scratch()
  const [from, to] = [join(dir, 'from'), join(dir, 'to')]
  const source = fs.openSync(from, 'w')
  fs.writeSync(source, 'end', 2 ** 30 - 3)
  fs.closeSync(source)

  // Node 26 lets the source's used chunks pile up past the bound, with its own write stream too.
  if (Number.parseInt(process.versions.node, 10) >= 26) vi.stubEnv('NODE_OPTIONS', '--expose-gc')
  onTestFinished(() => void vi.unstubAllEnvs())
  const { peakBytes } = await start('copy-stream.js', [from, to]).json()
  expect(peakBytes).toBeLessThan(100e6)
  expect(await fs.createReadStream(to, { start: 2 ** 30 - 4, encoding: 'utf8' }).toArray()).toEqual(['\0end'])
})

test('node:stream is not loaded until a stream is made', async () => {
  const { onImport, onStream } = await start('loaded.js', [join(scratch(), 'file')]).json()
  expect(onImport).toEqual([])
  expect(onStream).toContain('NativeModule stream')
})
