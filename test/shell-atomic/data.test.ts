// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { mkdirSync, readFileSync } from 'node:fs'
import { atomicWriteScript, captureScript, quote, restoreScript } from '@x/shell-atomic'
import fc from 'fast-check'
import { expect } from 'vitest'
import { scratch } from '../support/scratch.js'
import { contents, eachShell, isHeavy, ok } from './shells.js'

const awkward = [
  ...'\'"\\\n\r\t $`!#%&*?[]{}()<>|;:=~-\x01\x7f\x1e\x1bé€😀a',
  ...[
    "''",
    "'\\''",
    '$(echo ran)',
    '`echo ran`',
    '${A}',
    '\\n',
    '\\0',
    '~/',
    ':~',
    '\nexport B=1\n',
    '\x01\x7f',
  ],
]
const piece = fc.oneof(
  { weight: 12, arbitrary: fc.constantFrom(...awkward).map((text) => Buffer.from(text)) },
  { weight: 1, arbitrary: fc.integer({ min: 1, max: 255 }).map((byte) => Buffer.of(byte)) },
)
const bytes = fc.array(piece, { maxLength: 12 }).map((pieces) => Buffer.concat(pieces))
const everyByte = Buffer.from(Array.from({ length: 255 }, (_, index) => index + 1))
const values = [
  everyByte,
  Buffer.concat(Array(33).fill(everyByte)),
  ...awkward.map((text) => Buffer.from(text)),
  ...fc.sample(bytes, { seed: 3, numRuns: 150 }),
]

const hex = (buffers) => buffers.map((buffer) => buffer.toString('hex'))
const split = (output) =>
  hex(
    output
      .toString('latin1')
      .split('\0')
      .slice(0, -1)
      .map((text) => Buffer.from(text, 'latin1')),
  )
const print = (words) => `printf '%s\\0' ${words.join(' ')}`
const exportAll = values.map((value, index) => `export V${index}=${quote(value)}`).join('\n')
const printAll = print(values.map((_, index) => `"\${V${index}?}"`))

/** macOS has no file names that are not UTF-8. */
const names = bytes
  .map((name) => Buffer.from(process.platform === 'darwin' ? name.toString() : name))
  .map((name) => Buffer.from(`-${name.toString('latin1').replaceAll('/', '')}`, 'latin1'))
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)))

eachShell(({ test, sh, shell, terminal }) => {
  for (const LANG of isHeavy ? ['C', 'C.UTF-8'] : ['C.UTF-8']) {
    const host = { env: { LANG } }

    test(`quote keeps every byte (${LANG})`, async () => {
      expect(split((await sh(print(values.map(quote)), host)).bytes)).toEqual(hex(values))
    })

    test(`a snapshot keeps every byte (${LANG})`, async () => {
      const path = `${scratch()}/snapshot`
      await ok(sh(`${exportAll}\n${captureScript({ shell, path })}`, host))
      expect(split((await sh(restoreScript({ shell, path }) + printAll, host)).bytes)).toEqual(hex(values))
    })

    test(`a delta, a checkpoint and a call's env keep every byte (${LANG})`, async () => {
      const { out, run, dir, checkpoint } = await terminal(host)
      const env = Object.fromEntries(values.map((value, index) => [`V${index}`, value]))
      expect(split((await run(printAll, { env }, host)).bytes)).toEqual(hex(values))
      await out(exportAll, {}, host)
      const before = contents(dir)
      expect(split((await run(printAll, {}, host)).bytes)).toEqual(hex(values))
      expect(contents(dir)).toEqual(before)
      await checkpoint()
      expect(split((await run(printAll, {}, host)).bytes)).toEqual(hex(values))
    })
  }

  test('any path and any command is data', async () => {
    const property = fc.asyncProperty(names, bytes, async (name, text) => {
      const place = join(scratch(), '/', name)
      const [file, snapshot] = [join(place, '/', name), join(place, '/s', name)]
      const body = join(text, '.').toString('latin1').replaceAll("'", "'\\''")
      const command = Buffer.from(`printf %s '${body}'`, 'latin1')
      mkdirSync(place)
      await ok(sh(atomicWriteScript({ shell, path: file, from: command })))
      expect(readFileSync(file)).toEqual(join(text, '.'))
      await ok(sh(captureScript({ shell, path: snapshot }) + restoreScript({ shell, path: snapshot })))

      const { run, out, scripts } = await terminal({ dir: join(place, '/t', name) })
      expect((await run(command, { cwd: place })).bytes).toEqual(join(text, '.'))
      await out(`cd ${quote(place)}`)
      expect((await run('printf %s "$PWD"')).bytes).toEqual(place)
      await ok(sh(scripts.dispose()))
    })
    const examples = [[Buffer.from('-\x01\x7f\' "$(x)\\*\n'), everyByte]]
    await fc.assert(property, { seed: 5, numRuns: isHeavy ? 8 : 1, examples, endOnFailure: true })
  })
})
