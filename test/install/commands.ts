// Each package's commands at their main job, from wherever the package is installed.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { manifestOf, newDirectory, run } from './support.js'

const JOBS = {
  'x-lock': (call) => expect(call('run', 'guard', '--', 'ls')).toContain('guard.lock'),

  'x-race'(call, dir) {
    mkdirSync(join(dir, 'fixture'))
    writeFileSync(join(dir, 'fixture/list'), '')
    const add =
      "const fs = require('fs'); fs.writeFileSync('list', fs.readFileSync('list') + process.argv[2])"
    writeFileSync(join(dir, 'add.cjs'), add)
    const commands = ['a', 'b'].map((item) => `node ${join(dir, 'add.cjs')} ${item}`)
    expect(() => call('--files', 'fixture', ...commands)).toThrow(/: 1\n.*This order fails/s)
  },

  'x-release'(call) {
    call('publish', 'releases', '--', 'sh', '-c', 'echo one > "$X_RELEASE_DIR/name"')
    expect(call('run', 'releases', '--', 'sh', '-c', 'cat "$X_RELEASE_DIR/name"')).toBe('one')
  },

  'atomic-json'(call) {
    for (const file of ['a.json', 'a.toml', 'a.yaml', '.env']) {
      call('set', file, 'A', '1')
      expect(call('get', file, 'A')).toBe('1')
    }
  },

  'shell-atomic'(call) {
    const terminal = ['run', '--dir', 'state', '--shell', 'sh', '--no-login', '--']
    call(...terminal, 'export B=2')
    expect(call(...terminal, 'echo "$B"')).toBe('2')
  },
}

export function expectCommands(project, name) {
  for (const command of Object.keys(manifestOf(`packages/${name}`).bin ?? {})) {
    const dir = newDirectory()
    const call = (...args) => run(dir, [join(project, 'node_modules/.bin', command), ...args])
    expect(call('--version')).toBe(manifestOf('.').version)
    JOBS[command](call, dir)
  }
}
