import { spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { describe, expect, test } from 'vitest'
import { testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { needs, place, repository, script } from './support.js'

const packages = {
  flock: 'fs-ext',
  fcntl: 'fs-native-extensions',
  advisory: 'proper-lockfile',
  postgres: 'pg',
}

/** An application that has @x/lock and nothing else. */
function application() {
  const dir = scratch()
  for (const part of ['package.json', 'dist']) {
    cpSync(join(repository, 'packages/lock', part), join(dir, 'node_modules/@x/lock', part), {
      recursive: true,
    })
  }
  return dir
}

function install(dir, name, version, main) {
  const home = join(dir, 'node_modules', name)
  mkdirSync(home)
  writeFileSync(join(home, 'package.json'), JSON.stringify({ name, version, exports: './index.js' }))
  writeFileSync(join(home, 'index.js'), main)
}

const use = (name) => `
  import { withLock } from '@x/lock'
  import { ${name} } from '@x/lock/${name}'
  withLock('data', () => 'held', { backend: ${name}() })
    .then(console.log, (error) => console.log(error.code, error.message))`

/** Nothing listens in `dir`, so a `pg` that did load could reach no server. */
const within = (dir) => ({
  cwd: dir,
  env: { PATH: process.env.PATH, PGHOST: dir },
  encoding: 'utf8' as const,
})

describe.each(Object.entries(packages))('%s', (name, dependency) => {
  test(`without ${dependency}, says what to install`, () => {
    const { stdout } = script(use(name), within(application()))
    expect(stdout).toContain(`ELOCKBACKEND The ${name} backend needs ${dependency}, which is not installed.`)
    expect(stdout).toContain(`npm install ${dependency}@`)
  })

  test(`with a broken ${dependency}, says so`, () => {
    for (const main of ['throw new Error("invalid ELF header")', 'require("./binding.node")', '']) {
      const dir = application()
      install(dir, dependency, '1.5.1', main)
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

test('fs-native-extensions 1.6 is refused before it is loaded', () => {
  const dir = application()
  install(dir, 'fs-native-extensions', '1.6.0', 'process.abort()')
  const { stdout, status } = script(use('fcntl'), within(dir))
  expect(stdout).toMatch(
    /^ELOCKBACKEND .*version 1\.6\.0 is installed.*npm install fs-native-extensions@1\.5\.1/,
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
        symbols: [globalThis, fs].flatMap((each) => Object.getOwnPropertySymbols(each)).length,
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
