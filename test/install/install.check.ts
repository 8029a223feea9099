// Installs the packages outside the checkout, in each way that a user can, and uses them there.
import { spawnSync } from 'node:child_process'
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'

const home = realpathSync(mkdtempSync(join(tmpdir(), 'x-install-')))
const [source, tarballs] = [join(home, 'source'), join(home, 'tarballs')]
const tool = (name) => resolve('node_modules/.bin', name)
const NAMES = ['lock', 'atomic-file', 'atomic-json', 'shell-atomic']
const tarball = (name) =>
  join(
    tarballs,
    readdirSync(tarballs).find((file) => new RegExp(`^x-${name}-\\d`).test(file)),
  )

/** Any attempt to compile fails. What npm told the test run about this checkout is left out. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name),
    ),
  ),
  CC: 'false',
  CXX: 'false',
  npm_config_prefer_offline: 'true',
}

function run(cwd, command, ...args) {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8' })
  expect(status, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0)
  return stdout.trim()
}

beforeAll(() => {
  for (const file of run('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard').split('\n')) {
    if (existsSync(file)) cpSync(file, join(source, file))
  }
  run(source, 'git', 'init', '--quiet')
  run(source, 'git', 'add', '--all')
  run(
    source,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '--quiet',
    '--message',
    'test',
  )
  mkdirSync(tarballs)
  run(source, 'npm', 'pack', '--pack-destination', tarballs)
  run(source, 'npm', 'pack', '--pack-destination', tarballs, '--workspace', 'packages')
}, 600_000)
afterAll(() => rmSync(home, { recursive: true, force: true }))

test.each([...NAMES, 'atomic'])('publint and attw accept the tarball of @x/%s', (name) => {
  run(home, tool('publint'), 'run', '--strict', tarball(name))
  run(home, tool('attw'), '--profile', 'esm-only', tarball(name))
})

describe.each([
  ['the workspace tarballs', '@x/', () => NAMES.map(tarball)],
  ['the root tarball', '@x/atomic/', () => [tarball('atomic')]],
  ['a git URL', '@x/atomic/', () => [`git+${pathToFileURL(source)}`]],
])('installed from %s', (_, scope, specs) => {
  const project = mkdtempSync(join(home, 'project-'))
  const node = (file) => run(project, process.execPath, file)
  const command = (name, ...args) => run(project, join(project, 'node_modules/.bin', name), ...args)

  beforeAll(() => {
    writeFileSync(join(project, 'package.json'), '{ "private": true }')
    for (const file of readdirSync('test/install/consumer')) {
      writeFileSync(
        join(project, file),
        readFileSync(`test/install/consumer/${file}`, 'utf8').replaceAll("'@x/", `'${scope}`),
      )
    }
    run(project, 'npm', 'install', ...specs())
  }, 600_000)

  test('it brings one other package, and nothing native', () => {
    const files = readdirSync(join(project, 'node_modules'), { recursive: true })
    const names = files
      .filter((file) => file.endsWith('package.json'))
      .map((file) => JSON.parse(readFileSync(join(project, 'node_modules', file))).name)
    expect(names.filter((name) => !name.startsWith('@x/'))).toEqual(['jsonc-parser'])
    expect(files.filter((file) => file.endsWith('.node'))).toEqual([])
  })

  test('import runs the main job', () => {
    expect(node('main.mjs')).toBe('100 string')
    expect(readFileSync(join(project, 'count.json'), 'utf8')).toBe('{ "n": 100 } // kept\n')
  })

  test('require works, on one copy of each package', () =>
    expect(node('required.cjs')).toBe('function true EDEADLK'))

  test('all three commands run', () => {
    command(
      'x-lock',
      'run',
      'guard',
      '--',
      join(project, 'node_modules/.bin/atomic-json'),
      'set',
      'env.json',
      'env.A',
      '1',
    )
    expect(command('atomic-json', 'get', 'env.json', 'env.A')).toBe('1')
    command('shell-atomic', 'run', '--dir', 'state', '--shell', 'sh', '--', 'export B=2')
    expect(command('shell-atomic', 'run', '--dir', 'state', '--shell', 'sh', '--', 'echo "$B"')).toBe('2')
  })

  test('a strict TypeScript project checks, our declarations included', () => {
    const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', '--types', 'node']
    expect(
      run(project, tool('tsc'), ...flags, '--typeRoots', resolve('node_modules/@types'), 'typed.mts'),
    ).toBe('')
  })

  test.each([
    ['esm', 'mjs'],
    ['cjs', 'cjs'],
  ])('bundled as %s, it runs with no node_modules', async (format, extension) => {
    const alone = mkdtempSync(join(home, 'bundle-'))
    const entryPoints = ['main.mjs', 'optional.mjs'].map((file) => join(project, file))
    const options = {
      bundle: true,
      minify: true,
      platform: 'node',
      logLevel: 'silent',
      outExtension: { '.js': `.${extension}` },
    }
    expect((await build({ ...options, entryPoints, format, outdir: alone })).warnings).toEqual([])
    expect(run(alone, process.execPath, `main.${extension}`)).toBe('100 string')
    expect(run(alone, process.execPath, `optional.${extension}`)).toMatch(/^ELOCKBACKEND/)
  })

  test('an optional backend says what it needs, and works once that is added', () => {
    const [, dependency] = /^ELOCKBACKEND .*"npm install (\S+)"/.exec(node('optional.mjs'))
    run(project, 'npm', 'install', dependency)
    expect(node('optional.mjs')).toBe('held')
    expect(node('main.mjs')).toBe('100 string')
  })
})
