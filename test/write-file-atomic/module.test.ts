// What it writes is compared with the original in @x/atomic-file's compat tests. This is the module around that.
import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { scratch } from '../support/scratch.js'

const require = createRequire(import.meta.url)

function evaluate(code) {
  const { stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', code], {
    encoding: 'utf8',
  })
  return stdout + stderr
}

describe.each(['@x/write-file-atomic', 'write-file-atomic'])('%s', (name) => {
  const write = require(name)

  test('is a function with three more on it', () => {
    expect([typeof write, write.length, write.__esModule]).toEqual(['function', 4, undefined])
    expect(Object.keys(write)).toEqual(['sync', '_getTmpname', '_cleanupOnExit'])
  })

  test('import gives the very function that require does, and its properties by name', () => {
    const code = `import write, { sync } from '${name}'
      const required = process.getBuiltinModule('module').createRequire(import.meta.url)('${name}')
      console.log(write === required, sync === required.sync)`
    expect(evaluate(code)).toBe('true true\n')
  })

  test('names a temporary file, and removes one', () => {
    const file = write._getTmpname(join(scratch(), 'a'))
    expect(file).toMatch(/a\.\d+$/)
    expect(write._getTmpname('a')).not.toBe(write._getTmpname('a'))
    writeFileSync(file, '')
    write._cleanupOnExit(() => file)()
    write._cleanupOnExit(file)()
    expect(existsSync(file)).toBe(false)
  })

  test("can be promisified, and resolves to its callback's result", async () => {
    const file = join(scratch(), 'a')
    await require('node:util').promisify((...args) => void write(...args))(file, 'one')
    expect(await write(file, 'two', () => 'result')).toBe('result')
    expect(readFileSync(file, 'utf8')).toBe('two')
  })
})
