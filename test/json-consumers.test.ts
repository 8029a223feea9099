import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { scratch } from './support/scratch.js'

const at = (relative) => fileURLToPath(new URL(relative, import.meta.url))
const application = at('fixtures/json/application.js')

/** Runs a program on a file, checks the edit, and gives whether jsonc-parser came from node_modules. */
function loadsParser(program, content) {
  const path = join(scratch(), 'doc.json')
  writeFileSync(path, content)
  const loaded = execFileSync(process.execPath, [program, path], { encoding: 'utf8' })
  expect(readFileSync(path, 'utf8')).toBe(content.replace('"n": 1', '"n": 2').replace('"n":1', '"n":2'))
  return JSON.parse(loaded)
}

test.each([
  ['{"n":1}', false],
  ['\ufeff{\r\n\t"n": 1,\r\n\t"id": "1234567890123456789"\r\n}\r\n', false],
  ['{"n":1} // comment', true],
  ['{"n":1,"x":1.0}', true],
])('jsonc-parser is loaded for %j: %s', (content, expected) => {
  expect(loadsParser(application, content)).toBe(expected)
})

test('the library is one file, which imports only its two siblings', () => {
  const imports = readFileSync(at('../packages/atomic-json/dist/index.js'), 'utf8').matchAll(
    / from "([^"]+)";$/gm,
  )
  expect(new Set([...imports].map(([, name]) => name))).toEqual(
    new Set(['@x/atomic-file/internal', '@x/lock/internal']),
  )
})

test.each([
  ['esm', 'mjs'],
  ['cjs', 'cjs'],
])('bundled as %s, with no node_modules, it still edits a commented file', async (format, extension) => {
  const outfile = join(scratch(), `application.${extension}`)
  const options = { bundle: true, platform: 'node', minify: true, logLevel: 'silent' }
  const { warnings } = await build({ ...options, entryPoints: [application], outfile, format })
  expect(warnings).toEqual([])
  expect(loadsParser(outfile, '{"n":1} // comment')).toBe(false)
})

test('types follow from a zod or a valibot schema', () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ')
  const args = [at('../node_modules/typescript/bin/tsc'), ...flags, at('fixtures/json/types.ts')]
  const { status, stdout } = spawnSync(process.execPath, args, { encoding: 'utf8', cwd: at('..') })
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' })
})
