// One line of package.json gives the drop-ins to packages that depend on the originals.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MANAGERS, newProject } from './managers.js'
import { run, tarball } from './support.js'

function runWithOverride({ cli, node, key }, name, dependencies, program) {
  const project = newProject({ dependencies, ...key({ [name]: `file:${tarball(name)}` }) })
  run(project, [...cli, 'install'])
  const lockfile = readdirSync(project).find((file) => /lock/.test(file))
  const locked = readFileSync(join(project, lockfile), 'utf8')
  expect(locked).toContain(`x-${name}-`)
  expect(locked).not.toMatch(new RegExp(`/${name}-\\d|${name}@\\d`))
  copyFileSync(join('test/install/consumer', program), join(project, program))
  return run(project, [...node, program], { SF_DISABLE_LOG_FILE: 'true' })
}

test.each(Object.keys(MANAGERS))(
  'three dependents of write-file-atomic work, overridden in %s',
  (manager) => {
    const dependents = {
      'write-json-file': '7.0.0',
      configstore: '6.0.0',
      '@pnpm/write-project-manifest': '1000.0.17',
    }
    expect(runWithOverride(MANAGERS[manager], 'write-file-atomic', dependents, 'dependents-write.mjs')).toBe(
      '1234 600',
    )
  },
)

test('three dependents of proper-lockfile work, overridden in npm', () => {
  const dependents = {
    'ipfs-repo': '17.0.0',
    '@crawlee/memory-storage': '3.18.2',
    '@salesforce/core': '8.32.6',
  }
  // The newest undici, which one of them brings, does not load on Node 20.
  const key = (overrides) => ({ overrides: { ...overrides, undici: '6' } })
  const npm = { ...MANAGERS.npm, cli: ['npm', '--ignore-scripts'], key }
  expect(runWithOverride(npm, 'proper-lockfile', dependents, 'dependents-lock.mjs')).toBe(
    'true ERR_LOCK_EXISTS false 1 2',
  )
})
