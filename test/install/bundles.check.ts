// A bundle needs nothing beside it, and takes nothing from the directory in which it runs.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { build } from 'esbuild'
import { expect, onTestFinished, test } from 'vitest'
import { BUNDLERS } from './bundlers.js'
import {
  emptyRegistry,
  home,
  installed,
  JOB_OUTPUT,
  newDirectory,
  requestsToEmptyRegistry,
  run,
} from './support.js'

const DECOYS = ['jsonc-parser', 'fs-ext', 'fs-native-extensions', 'pg', 'proper-lockfile', '@x/lock']

/** A stranger's repository: loading any of its packages leaves the file `ran`. */
function strangersDirectory() {
  const dir = newDirectory()
  for (const name of DECOYS) {
    const path = join(dir, 'node_modules', name)
    mkdirSync(path, { recursive: true })
    writeFileSync(join(path, 'package.json'), JSON.stringify({ name, version: '1.5.1' }))
    writeFileSync(join(path, 'index.js'), `require('fs').writeFileSync('ran', '${name}')`)
  }
  return dir
}

async function bundle(name, entry) {
  const dir = newDirectory()
  onTestFinished(() => rmSync(dir, { recursive: true }))
  const command = await BUNDLERS[name](installed(entry), dir)
  const bytes = readFileSync(command.at(-1))
  for (const path of [home(), resolve()]) expect(bytes.includes(path), `holds ${path}`).toBe(false)
  return command
}

test.each(Object.keys(BUNDLERS))('%s', async (name) => {
  const command = await bundle(name, 'bundled.mjs')
  for (const cwd of [newDirectory(), strangersDirectory()]) {
    // Bun fetches a package that it cannot find.
    const output = run(cwd, command, { BUN_CONFIG_REGISTRY: emptyRegistry() })
    expect(output).toContain(JOB_OUTPUT)
    expect(output).toContain('function true EDEADLK')
    expect(output).toMatch(/^fcntl ELOCKBACKEND/m)
    expect(output).toMatch(/^flock (held|ELOCKBACKEND)/m)
    expect(existsSync(join(cwd, 'ran'))).toBe(false)
  }
  expect(requestsToEmptyRegistry()).toBe('')
})

test("control: an executable that asks for a package at run time runs the stranger's", async () => {
  const lookup = "process.getBuiltinModule('module').createRequire(import.meta.url)('jsonc-parser')"
  writeFileSync(installed('lookup.mjs'), lookup)
  const cwd = strangersDirectory()
  run(cwd, await bundle('bun build --compile', 'lookup.mjs'))
  expect(readFileSync(join(cwd, 'ran'), 'utf8')).toBe('jsonc-parser')
})

test('a backend that is given its package needs none beside the bundle', async () => {
  const [dir, options] = [
    newDirectory(),
    { bundle: true, platform: 'node', nodePaths: [resolve('node_modules')] } as const,
  ]
  await build({ ...options, entryPoints: [installed('passed.mjs')], outfile: join(dir, 'main.cjs') })
  expect(run(dir, ['node', 'main.cjs'])).toMatch(/connect ENOENT/)
})
