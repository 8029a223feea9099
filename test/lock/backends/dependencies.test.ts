import { spawnSync } from 'node:child_process'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { describe, expect, test } from 'vitest'
import { grantable, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { application } from './application.js'
import { needs, place, repository, script } from './support.js'

const hasOwnFlock = process.platform === 'darwin' || process.getBuiltinModule('node:ffi') !== undefined
const packages = {
  flock: 'fs-ext',
  fcntl: 'fs-native-extensions',
  postgres: 'pg',
}

function install(dir, name, version, main) {
  const home = join(dir, 'node_modules', name)
  mkdirSync(home, { recursive: true })
  writeFileSync(join(home, 'package.json'), JSON.stringify({ name, version, exports: './index.js' }))
  writeFileSync(join(home, 'index.js'), main)
}

const use = (name, options = '') => `
  import { withLock } from '@x/lock'
  import { ${name} } from '@x/lock/${name}'
  withLock('data', () => 'held', { backend: ${name}(${options}) })
    .then(console.log, (error) => console.log(error.code, error.message))`

/** Nothing listens in `dir`, so a `pg` that did load could reach no server. */
const within = (dir) => ({
  cwd: dir,
  env: { PATH: process.env.PATH, PGHOST: dir },
  encoding: 'utf8' as const,
})

/** Where the system offers flock(2) by itself, fs-ext is not missed. */
const needed = Object.entries(packages).filter(([name]) => name !== 'flock' || !hasOwnFlock)

describe.each(needed)('%s', (name, dependency) => {
  test(`without ${dependency}, says what to install`, () => {
    const { stdout } = script(use(name), within(application()))
    expect(stdout).toContain(`ELOCKBACKEND The ${name} backend needs ${dependency}, which is not installed.`)
    expect(stdout).toContain(`npm install ${dependency}@`)
  })

  test(`with a broken ${dependency}, says so`, () => {
    for (const main of ['throw new Error("invalid ELF header")', 'require("./binding.node")', '']) {
      const dir = application()
      install(dir, dependency, name === 'fcntl' ? '1.5.1' : '8.0.0', main)
      expect(script(use(name), within(dir)).stdout).toContain(
        `ELOCKBACKEND The ${name} backend needs ${dependency}, which cannot be used (`,
      )
    }
  })

  testWith(...(name === 'postgres' ? [] : needs[name]))(
    `can be bundled, with or without ${dependency}`,
    async () => {
      for (const format of ['esm', 'cjs'] as const) {
        const dir = application()
        const outfile = join(dir, format === 'esm' ? 'out.mjs' : 'out.cjs')
        const run = async () => {
          const stdin = { contents: use(name), resolveDir: dir }
          const { warnings } = await build({
            stdin,
            outfile,
            format,
            bundle: true,
            platform: 'node',
            logLevel: 'silent',
          })
          expect(warnings).toEqual([])
          return spawnSync(process.execPath, [outfile], within(dir)).stdout
        }
        expect(await run()).toContain('which is not installed')
        symlinkSync(
          join(repository, 'node_modules', dependency),
          join(dir, 'node_modules', dependency),
          'junction',
        )
        expect(await run()).toContain(name === 'postgres' ? 'connect ENOENT' : 'held')
      }
    },
  )
})

describe.each([
  ['flock', 'fsExt'],
  ['fcntl', 'fsNativeExtensions'],
  ['postgres', 'pg'],
])('%s', (name, option) => {
  testWith(...(name === 'postgres' ? [] : needs[name]))(`takes its package as "${option}"`, () => {
    const from = pathToFileURL(createRequire(import.meta.url).resolve(packages[name]))
    const text = `import * as given from '${from}'\n${use(name, `{ ${option}: given }`)}`
    expect(script(text, within(application())).stdout).toContain(
      name === 'postgres' ? 'connect ENOENT' : 'held',
    )
  })
})

test('a package in the working directory is never loaded, even by way of NODE_PATH', () => {
  const [dir, elsewhere] = [application(), scratch()]
  install(elsewhere, 'pg', '8.0.0', 'console.log("loaded")')
  writeFileSync(join(dir, 'main.mjs'), use('postgres'))
  const run = (NODE_PATH) => {
    const options = within(elsewhere)
    return spawnSync(process.execPath, [join(dir, 'main.mjs')], {
      ...options,
      env: { ...options.env, NODE_PATH },
    })
  }
  expect(run('node_modules').stdout).toMatch(/^ELOCKBACKEND .* is not installed/)
  expect(run(join(elsewhere, 'node_modules')).stdout).toMatch(/^loaded/)
})

test('no version of an optional package can block an install', () => {
  const { peerDependencies, peerDependenciesMeta } = createRequire(import.meta.url)('@x/lock/package.json')
  for (const [name, range] of Object.entries(peerDependencies)) {
    expect([name, range, peerDependenciesMeta[name]]).toEqual([name, '*', { optional: true }])
  }
})

test('fcntl is refused on Deno before its package is loaded', () => {
  const dir = application()
  install(dir, 'fs-native-extensions', '1.5.1', 'process.abort()')
  const { stdout } = script(`process.versions.deno = '2.8.0'\n${use('fcntl')}`, within(dir))
  expect(stdout).toMatch(/^ELOCKBACKEND The fcntl backend cannot run on Deno/)
})

const node20 = grantable('Node 20', process.versions.node.startsWith('20.'), 'run on Node 20')

testWith(node20)('on Node 20, fs-native-extensions 1.6 is refused before it is loaded', () => {
  const dir = application()
  install(dir, 'fs-native-extensions', '1.6.0', 'process.abort()')
  const { stdout, status } = script(use('fcntl'), within(dir))
  expect(stdout).toMatch(
    /^ELOCKBACKEND .*version 1\.6 is installed.*npm install fs-native-extensions@1\.5\.1/,
  )
  expect(status).toBe(0)
})

test('nothing is loaded until a lock is taken', () => {
  const { stdout } = script(`
    import { createRequire } from 'node:module'
    for (const name of ${JSON.stringify(Object.keys(packages))}) (await import('@x/lock/' + name))[name]()
    console.log(Object.keys(createRequire(import.meta.url).cache).length)`)
  expect(stdout).toBe('0\n')
})

describe('signal handlers and patched globals', () => {
  const changedBy = (work) =>
    script(`
      import fs from 'node:fs'
      import { acquireSync } from '@x/lock'
      import { advisory } from '@x/lock/advisory'
      const target = ${JSON.stringify(place().dir)} + '/data'
      const look = () => ({
        signals: process.eventNames().filter((name) => /^SIG/.test(String(name))).join(),
        symbols: [globalThis, fs].flatMap((each) => Object.getOwnPropertySymbols(each))
          .filter(({ description }) => !description.startsWith('@x/')).length,
        emit: process.emit, reallyExit: process.reallyExit, cwd: process.cwd, close: fs.close,
      })
      const before = look()
      ${work}
      const after = look()
      console.log(Object.keys(before).filter((name) => before[name] !== after[name]).join())`).stdout

  test('the advisory backend adds none', () => {
    expect(changedBy('acquireSync(target, { backend: advisory() })')).toBe('\n')
  })

  test("control: proper-lockfile adds them, also after we have used it, so the application's copy is whole", () => {
    const work = 'acquireSync(target, { backend: advisory() }); await import("proper-lockfile")'
    expect(changedBy(work)).toBe('signals,symbols,emit,reallyExit,cwd,close\n')
  })
})
