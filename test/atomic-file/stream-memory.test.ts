import fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { actor, running } from '../support/actor.js'
import { scratch } from '../support/scratch.js'

test('a gigabyte passes through a stream in under 100 MB of memory', async () => {
  const dir = scratch()
  const [from, to] = [join(dir, 'from'), join(dir, 'to')]
  const source = fs.openSync(from, 'w')
  fs.writeSync(source, 'end', 2 ** 30 - 3)
  fs.closeSync(source)

  // Node 26 lets the source's used chunks pile up past the bound, with its own write stream too.
  const copier = await actor({
    flags: Number.parseInt(process.versions.node, 10) >= 26 ? ['--expose-gc'] : [],
  })
  expect(await copier.play('file/copy-stream', from, to)).toBeLessThan(100e6)
  expect(await fs.createReadStream(to, { start: 2 ** 30 - 4, encoding: 'utf8' }).toArray()).toEqual(['\0end'])
})

test('node:stream is not loaded until a stream is made', async () => {
  const program = running(process.execPath, 'test/fixtures/file/loaded.js', join(scratch(), 'file'))
  const { onImport, onStream } = JSON.parse(await program.line())
  expect(onImport).toEqual([])
  expect(onStream).toContain('NativeModule stream')
})
