// What one call weighs, in counts that a busy machine cannot move.
import { execFileSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { procfs, testWith } from './support/needs.js'
import { fileWith } from './support/scratch.js'

const firstCall = (name) =>
  JSON.parse(
    execFileSync(process.execPath, ['test/fixtures/first-call.cjs', name, fileWith('{\n  "n": 0\n}\n')]),
  )

for (const [name, most] of Object.entries({ mutate: 170, writeFile: 80, withLock: 80 })) {
  testWith(procfs)(`an import and a first ${name} run at most ${most} functions, of one file`, () => {
    const { functions, files } = firstCall(name)
    expect(files).toBe(1)
    expect(functions).toBeGreaterThan(most / 2)
    expect(functions).toBeLessThanOrEqual(most)
  })
}

test('a first mutate loads less than 285 KB', () => {
  expect(statSync(createRequire(import.meta.url).resolve('@x/atomic-json')).size).toBeLessThan(285_000)
})

test.each([
  ['mutate', '@x/atomic-json', 137_000],
  ['writeFile', '@x/atomic-file', 92_000],
  ['withLock', '@x/lock', 58_000],
  ['default', '@x/write-file-atomic', 53_000],
  ['quote', '@x/shell-atomic', 1000],
])('%s from %s adds less than %d bytes to a minified bundle', async (name, from, most) => {
  const stdin = { contents: `export { ${name} } from '${from}'`, resolveDir: process.cwd() }
  const options = {
    stdin,
    bundle: true,
    minify: true,
    platform: 'node',
    format: 'esm',
    write: false,
  } as const
  expect((await build(options)).outputFiles[0].contents.length).toBeLessThan(most)
})
