import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { scratch } from '../support/scratch.js'

const at = (relative) => fileURLToPath(new URL(relative, import.meta.url))
const application = at('../fixtures/json/application.js')

test.each([
  ['esm', 'mjs'],
  ['cjs', 'cjs'],
])('bundled as %s, with no node_modules, it still edits a commented file', async (format, extension) => {
  const outfile = join(scratch(), `application.${extension}`)
  const options = { bundle: true, platform: 'node', minify: true, logLevel: 'silent' }
  const { warnings } = await build({ ...options, entryPoints: [application], outfile, format })
  expect(warnings).toEqual([])
  const path = join(scratch(), 'doc.json')
  writeFileSync(path, '{"n":1} // comment')
  execFileSync(process.execPath, [outfile, path])
  expect(readFileSync(path, 'utf8')).toBe('{"n":2} // comment')
})

test('types follow from a schema or from initial', () => {
  const flags =
    '--ignoreConfig --noEmit --strict --exactOptionalPropertyTypes --skipLibCheck --module nodenext --types node'.split(
      ' ',
    )
  const args = [at('../../node_modules/typescript/bin/tsc'), ...flags, at('../fixtures/json/types.ts')]
  const { status, stdout } = spawnSync(process.execPath, args, { encoding: 'utf8', cwd: at('../..') })
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' })
})
